"""Where environments run: in Docker, or in folders on this machine."""

import sys
from collections.abc import Callable

from crossload.errors import EnvError
from crossload.runtimes.base import Runtime
from crossload.runtimes.local import LocalRuntime


def choose(name: str, say: Callable[[str], None]) -> Runtime:
    """The runtime for `--runtime NAME`."""
    if name == "local":
        return LocalRuntime()
    try:
        if sys.platform != "linux":
            raise EnvError("images can be built only on Linux.")
        from crossload.runtimes.docker import DockerRuntime

        return DockerRuntime(say)
    except EnvError as error:
        if name == "docker":
            raise EnvError(f"Cannot run in Docker: {error}") from error
        say(f"Running locally, not in Docker: {' '.join(str(error).split())}")
        return LocalRuntime()
