"""What `crossload.check` gives back. Fields may be added, and none is taken away."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class CellReport:
    """The model in one environment, held to its baseline or to its golden outputs."""

    # case/format/writer/reader, as `crossload explain` takes it.
    id: str
    writer: str
    reader: str
    # Such as "match", "mismatch" or "load-error".
    verdict: str
    message: str
    # The baseline against itself, which shows that it can be trusted.
    is_control: bool
    max_abs: float | None
    # Each package that differs, with the baseline's version and the reader's, or None if absent.
    changed: Mapping[str, tuple[str | None, str | None]]
    # Those of them that the model loaded, and whose baseline is known. A match covers only these.
    tested: tuple[str, ...]
    # With `bisect`, what the search found for a failure, in words.
    bisection: str | None = None


@dataclass(frozen=True)
class CheckReport:
    """What a check found. It is true only if its status is 0."""

    # As the command exits: 0 if all is well, 1 for a failure, and 3 for no answer.
    status: int
    cells: tuple[CellReport, ...]
    # Where the baseline comes from, what each environment got, and what the change forced.
    notes: tuple[str, ...]
    # Why there is no answer, where no cell says.
    unanswered: str | None
    # The folder with results.json, junit.xml, summary.md and index.html.
    reports: Path

    def __bool__(self) -> bool:
        return self.status == 0
