"""Arranges results with a row for each writer and a column for each reader."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from crossload.core.matrix import Writer
from crossload.core.results import Result
from crossload.core.verdicts import Verdict
from crossload.reports import text
from crossload.reports.causes import group
from crossload.reports.suites import SuiteRun

T = TypeVar("T")


@dataclass(frozen=True)
class Grid(Generic[T]):
    title: str
    # The one that all of its environments are of. Their labels leave it out.
    family: str | None
    readers: Sequence[str]
    rows: Sequence[tuple[str, Sequence[T | None]]]


@dataclass(frozen=True)
class Count:
    """How many members of a suite have one mark, between one writer and one reader."""

    mark: str
    members: int
    # One of them, which says how they look.
    example: Result


def grids(results: Iterable[Result]) -> Iterator[Grid[Result]]:
    """One for each case and format."""
    groups = group(results, lambda r: f"{r.cell.case.name}/{r.cell.saved_format}")
    return (_grid(title, own, lambda alike: alike[-1]) for title, own in groups.items())


def suite_grids(run: SuiteRun) -> Iterator[Grid[list[Count]]]:
    """One for each format."""
    groups = group(run.results, lambda result: f"{run.case}/{result.cell.saved_format}")
    return (_grid(title, own, _count) for title, own in groups.items())


def rank(result: Result) -> tuple[bool, int, bool]:
    """The order of a grid's counts."""
    is_aside = bool(result.waiver) or result.verdict is Verdict.SKIPPED
    return is_aside, list(Verdict).index(result.verdict), result.weak


def _count(results: Sequence[Result]) -> list[Count]:
    counts = Counter(map(text.mark, results))
    examples = sorted({text.mark(result): result for result in results}.values(), key=rank)
    return [Count(text.mark(one), counts[text.mark(one)], one) for one in examples]


def _grid(title: str, results: Sequence[Result], fill: Callable[[list[Result]], T]) -> Grid[T]:
    places = group(results, lambda r: (r.cell.writer, r.cell.route, r.cell.reader))
    found = {place: fill(alike) for place, alike in places.items()}
    case = results[0].cell.case
    writers = list(dict.fromkeys((writer, route) for writer, route, _ in found))
    shown = dict.fromkeys(reader for *_, reader in found)
    unlisted = (writer for writer in case.writers if writer not in case.readers)
    readers = [e for e in dict.fromkeys((*unlisted, *case.readers, *shown)) if e in shown]
    families = {e.family for e in (*(writer for writer, _ in writers), *readers)}
    family = readers[0].family if len(families) == 1 else None

    def label(environment: Writer, route: str = "") -> str:
        return f"{environment.name.removeprefix(f'{family}-' if family else '')} {route}".strip()

    rows = [(label(*writer), [found.get((*writer, r)) for r in readers]) for writer in writers]
    return Grid(title, family, list(map(label, readers)), rows)
