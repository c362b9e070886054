"""An entry under `known`, and which cells and failures it is about."""

from dataclasses import dataclass
from datetime import date
from fnmatch import fnmatchcase
from functools import cached_property

from crossload.core.verdicts import Verdict
from crossload.util.globs import only_match


@dataclass(frozen=True)
class Waiver:
    """An accepted break."""

    cells: tuple[str, ...]
    verdict: Verdict
    reason: str
    location: str
    message: str = ""
    until: date | None = None

    def names(self, cell_id: str) -> bool:
        return cell_id in self._ids or any(fnmatchcase(cell_id, glob) for glob in self._globs)

    @cached_property
    def _ids(self) -> set[str | None]:
        return set(map(only_match, self.cells))

    @cached_property
    def _globs(self) -> list[str]:
        return [pattern for pattern in self.cells if only_match(pattern) is None]

    def covers(self, cell_id: str, verdict: Verdict, message: str) -> bool:
        return verdict == self.verdict and self.message in message and self.names(cell_id)

    @property
    def expired(self) -> bool:
        return self.until is not None and self.until < date.today()
