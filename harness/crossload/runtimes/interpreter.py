"""A Python that is already on this machine, run as its user would run it. It is no sandbox."""

import os
from collections.abc import Mapping, Sequence

from crossload.environments.install import LockedEnvironment
from crossload.environments.lock import InspectedEnvironment
from crossload.runtimes.base import Access, Mounts
from crossload.runtimes.local import LocalProcess, LocalRuntime
from crossload.util.errors import EnvError


class InterpreterRuntime(LocalRuntime):
    def location(self, locked: LockedEnvironment) -> str:
        assert isinstance(locked.lock, InspectedEnvironment)
        return locked.lock.location

    def is_built(self, locked: LockedEnvironment) -> bool:
        return True

    def start(
        self,
        locked: LockedEnvironment,
        mounts: Mounts,
        arguments: Sequence[str],
        variables: Mapping[str, str],
        access: Access,
    ) -> LocalProcess:
        python = self.location(locked)
        paths = {
            "PATH": f"{os.path.dirname(python)}:{os.environ.get('PATH', os.defpath)}",
            # The worker has another home, and would not find what `pip install --user` put here.
            "PYTHONUSERBASE": os.environ.get("PYTHONUSERBASE") or os.path.expanduser("~/.local"),
            **{name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ},
        }
        try:
            return LocalProcess([python, *arguments], {**paths, **variables}, mounts, access)
        except OSError as error:
            raise EnvError(f"{python} does not start: {error.strerror}.") from error
