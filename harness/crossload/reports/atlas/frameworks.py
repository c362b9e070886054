"""Reads results.json files, and sorts their cells by framework."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from crossload.core.steps import Direction
from crossload.reports.causes import group
from crossload.reports.json import SCHEMA
from crossload.reports.records import Record
from crossload.reports.survey import Survey, survey
from crossload.util.errors import UsageError
from crossload.util.folders import display_path

# For a results.json from before it had `rerun`.
_RERUN = ("crossload", "run", "--fresh", "--cell")
_VERSION = re.compile(r"-\d.*")


@dataclass(frozen=True, slots=True)
class _Reported:
    record: Record
    rerun: Sequence[str]
    # That of its suite.
    unit: str | None


@dataclass(frozen=True)
class Framework:
    """The cells of one suite, or those of ordinary cases whose readers are of one family."""

    name: str
    records: Sequence[Record]
    # By a cell's id, the command that runs it again, but for that id.
    reruns: Mapping[str, Sequence[str]]
    survey: Survey | None

    @cached_property
    def releases(self) -> list[str]:
        """Its writers and readers, oldest first: as its cells' directions say, or else by name."""
        moves = {(r.writer, r.reader, r.direction) for r in self.records}
        older = {(w, r) for w, r, direction in moves if direction is Direction.UPGRADE}
        older |= {(r, w) for w, r, direction in moves if direction is Direction.ROLLBACK}
        left = sorted({name for move in moves for name in move[:2]}, key=_by_numbers)
        ordered = []
        while left:
            oldest = (name for name in left if not any((other, name) in older for other in left))
            ordered.append(next(oldest, left[0]))
            left.remove(ordered[-1])
        return ordered

    def label(self, release: str) -> str:
        """Without the family's name, if all have the same."""
        family = re.match(r".*?-(?=\d)", release)
        is_shared = family and all(name.startswith(family[0]) for name in self.releases)
        return release[family.end() :] if family and is_shared else release

    def command(self, record: Record) -> str:
        return shlex.join([*self.reruns[record.id], record.id])


def read_frameworks(paths: Sequence[Path]) -> list[Framework]:
    """Where two files have one cell, a failure outweighs a match, and that no answer."""
    cells: dict[tuple[str | None, str], _Reported] = {}
    for file in (file for path in paths for file in _find_files(path)):
        for cell in _read(file):
            key = cell.record.suite, cell.record.id
            cells[key] = max(cell, cells.get(key, cell), key=_weight)
    if not cells:
        raise UsageError("These results have no cell, so there is nothing to map.")
    frameworks = []
    for (is_ordinary, name), own in sorted(group(cells.values(), _framework).items()):
        records = [cell.record for cell in own]
        found = None if is_ordinary else survey(records, own[0].unit or "subjects")
        reruns = {cell.record.id: cell.rerun for cell in own}
        frameworks.append(Framework(name, records, reruns, found))
    return frameworks


def _find_files(path: Path) -> list[Path]:
    files = sorted(path.rglob("results.json")) if path.is_dir() else [path]
    if not files:
        raise UsageError(f"{display_path(path)} has no results.json. `crossload run` writes one.")
    return files


def _read(file: Path) -> list[_Reported]:
    try:
        content = json.loads(file.read_bytes())
        if content["schema"] != SCHEMA:
            raise UsageError(f"{display_path(file)} is from a newer crossload. Upgrade this one.")
        units = {entry["suite"]: entry["unit"] for entry in content.get("suites", ())}
        rerun = content.get("rerun") or _RERUN
        records: Iterator[Record] = map(Record.parse, content["cells"])
        return [_Reported(record, rerun, units.get(record.suite)) for record in records]
    except OSError as error:
        raise UsageError(f"{display_path(file)} cannot be read: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        why = f"it has no {error}" if isinstance(error, KeyError) else error
        raise UsageError(f"{display_path(file)} is not a run's results.json: {why}.") from error


def _weight(cell: _Reported) -> tuple[bool, bool, bool]:
    verdict = cell.record.verdict
    return verdict.is_failure, verdict.is_answer, verdict.is_error


def _framework(cell: _Reported) -> tuple[bool, str]:
    if cell.record.suite:
        return False, cell.record.suite
    family, count = _VERSION.subn("", cell.record.reader)
    return True, f"cases in {family}" if count else "other cases"


def _by_numbers(name: str) -> list[str | int]:
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", name))]
