"""Where environments run: in Docker, in folders on this machine, or where they already are."""

import sys
import threading
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from crossload.core.matrix import Environment
from crossload.runtimes.base import Runtime
from crossload.runtimes.interpreter import InterpreterRuntime
from crossload.runtimes.local import LocalRuntime
from crossload.util.errors import EnvError

if TYPE_CHECKING:
    from crossload.runtimes.docker import ImageRuntime


class Runtimes:
    """The runtimes of a run with `--runtime NAME`. Each is set up when it is first needed."""

    def __init__(self, name: str, say: Callable[[str], None], registry: str | None = None) -> None:
        # For `auto`, it becomes the one that was chosen.
        self.name = name
        self._say = say
        self._registry = registry
        self._asked = name
        self._mutex = threading.Lock()

    def of(self, environment: Environment) -> Runtime:
        with self._mutex:
            if environment.image:
                return self.images
            return InterpreterRuntime() if environment.interpreter else self._chosen

    @cached_property
    def images(self) -> "ImageRuntime":
        if self._asked == "local":
            raise EnvError("an `image:` runs only in Docker, and the runtime is local.")
        from crossload.runtimes.docker import ImageRuntime

        return ImageRuntime()

    @cached_property
    def _chosen(self) -> Runtime:
        runtime = choose(self._asked, self._say, self._registry)
        self.name = runtime.name
        return runtime


def choose(name: str, say: Callable[[str], None], registry: str | None = None) -> Runtime:
    """The runtime for environments that are built from a lock."""
    if name == "local":
        return LocalRuntime()
    try:
        if sys.platform != "linux":
            raise EnvError("images can be built only on Linux.")
        from crossload.runtimes.docker import DockerRuntime

        runtime = DockerRuntime(say, registry)
        if name == "auto":
            runtime.prove()
        return runtime
    except EnvError as error:
        if name == "docker":
            raise EnvError(f"Cannot run in Docker: {error}") from error
        say(f"Running locally, not in Docker: {' '.join(str(error).split())}")
        return LocalRuntime()
