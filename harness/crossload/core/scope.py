"""What a cell's verdict covers: what ran, and which of the changes between its sides it met."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Scope:
    # The entry points that were called, on how many rows, and the outputs that were compared.
    ran: Sequence[str] = ()
    rows: int | None = None
    outputs: Sequence[str] = ()
    # Each package that differs, with the writer's version and the reader's, or None if absent.
    changed: Mapping[str, Sequence[str | None]] = field(default_factory=dict)
    # Those of them that were never imported, and those whose baseline nobody gave or recorded.
    not_loaded: Sequence[str] = ()
    guessed: Sequence[str] = ()
    # In words, each part of the model or of the input's path that did not run here, and why.
    left_out: Sequence[str] = ()
    # In words, what differs besides packages, such as the model or the device.
    also_changed: Sequence[str] = ()

    @property
    def tested(self) -> list[str]:
        untested = {*self.not_loaded, *self.guessed}
        return [name for name in self.changed if name not in untested]

    @property
    def only_guessed(self) -> list[str]:
        """The packages that would have been tested, had their baseline been known."""
        return [name for name in self.guessed if name not in self.not_loaded]
