"""What a runtime must supply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable

from crossload.environments.install import LockedEnvironment
from crossload.runtimes.gpus import Gpu


@dataclass(frozen=True)
class Mounts:
    """The only folders of the host that a worker is given."""

    worker: Path
    inbox: Path
    outbox: Path
    temporary: Path

    @property
    def of_a_step(self) -> tuple[Path, ...]:
        """The folders that are emptied between steps."""
        return self.inbox, self.outbox, self.temporary

    @property
    def every(self) -> tuple[Path, ...]:
        return self.worker, *self.of_a_step


@dataclass(frozen=True)
class Access:
    """What a worker is given besides its folders."""

    gpu: Gpu | None = None
    # An interface besides loopback, on a network that leads nowhere.
    network: bool = False
    # With a GPU, the host's folder that keeps compiled kernels from one step and run to the next.
    kernels: Path | None = None


class Process(Protocol):
    """A worker's Python, with its standard input and output."""

    def send(self, data: bytes) -> None: ...

    def receive(self, timeout: float) -> bytes:
        """Some standard output, or nothing at its end. Raises TimeoutError."""

    def deliver(self, timeout: float) -> None:
        """Copy a step's files to the worker, unless it shares the host's folders."""

    def collect(self, timeout: float) -> None:
        """Copy the worker's outbox back, unless it shares the host's folders."""

    def stop(self) -> str:
        """End it and all that it started, and give the end of its standard error."""


class SharesFolders:
    """A process whose folders are the host's own."""

    def deliver(self, timeout: float) -> None:
        pass

    def collect(self, timeout: float) -> None:
        pass


class Runtime(Protocol):
    name: str

    def identity(self) -> str:
        """Changes when something beneath the environments does, such as the C library."""

    def location(self, locked: LockedEnvironment) -> str:
        """Where the environment is, in words."""

    def is_built(self, locked: LockedEnvironment) -> bool: ...

    def build(self, locked: LockedEnvironment) -> None: ...

    def remove(self, locked: LockedEnvironment) -> None:
        """Free the disk that it takes, as far as nothing else needs that."""

    def view(self, mounts: Mounts) -> Mounts:
        """Where a worker finds these folders."""

    def start(
        self,
        locked: LockedEnvironment,
        mounts: Mounts,
        arguments: Sequence[str],
        variables: Mapping[str, str],
        access: Access,
    ) -> Process:
        """Run the environment's Python with these arguments, and with no other variables."""


@runtime_checkable
class Pushes(Protocol):
    """A runtime whose environments can be put in a registry."""

    def push(self, locked: LockedEnvironment) -> None: ...
