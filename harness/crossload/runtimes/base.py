"""What a runtime must supply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from crossload.environments.install import Locked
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
        """Those that are emptied between steps."""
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


class Process(Protocol):
    """A worker's Python, with its standard input and output."""

    def send(self, data: bytes) -> None: ...

    def receive(self, timeout: float) -> bytes:
        """Some standard output, or nothing at its end. Raises TimeoutError."""

    def deliver(self) -> None:
        """Before a step, make its folders what the host's are."""

    def collect(self) -> None:
        """After a step, make the host's outbox what its own is."""

    def stop(self) -> str:
        """End it and all that it started, and give the end of its standard error."""


class SharesFolders:
    """A process whose folders are the host's own."""

    def deliver(self) -> None:
        pass

    def collect(self) -> None:
        pass


class Runtime(Protocol):
    name: str

    def identity(self) -> str:
        """Changes when something beneath the environments does, such as the C library."""

    def location(self, locked: Locked) -> str:
        """Where the environment is, in words."""

    def is_built(self, locked: Locked) -> bool: ...

    def build(self, locked: Locked) -> None: ...

    def remove(self, locked: Locked) -> None:
        """Free the disk that it takes, as far as nothing else needs that."""

    def view(self, mounts: Mounts) -> Mounts:
        """Where a worker finds these folders."""

    def start(
        self,
        locked: Locked,
        mounts: Mounts,
        arguments: Sequence[str],
        variables: Mapping[str, str],
        access: Access,
    ) -> Process:
        """Run the environment's Python with these arguments, and with no other variables."""
