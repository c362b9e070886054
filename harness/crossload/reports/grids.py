"""Arranges results with a row for each writer and a column for each reader."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from crossload.core.matrix import Writer
from crossload.core.results import Result


@dataclass(frozen=True)
class Grid:
    title: str
    # The one that all of its environments are of. Their labels leave it out.
    family: str | None
    readers: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Result | None]]]


def grids(results: Iterable[Result]) -> Iterator[Grid]:
    """One for each case and format."""
    groups = defaultdict(list)
    for result in results:
        groups[f"{result.cell.case.name}/{result.cell.saved_format}"].append(result)
    return (_grid(title, group) for title, group in groups.items())


def _grid(title: str, results: Sequence[Result]) -> Grid:
    found = {(r.cell.writer, r.cell.route, r.cell.reader): r for r in results}
    case = results[0].cell.case
    writers = list(dict.fromkeys((writer, route) for writer, route, _ in found))
    shown = {reader for *_, reader in found}
    unlisted = (writer for writer in case.writers if writer not in case.readers)
    readers = [e for e in (*unlisted, *case.readers) if e in shown]
    families = {e.family for e in (*(writer for writer, _ in writers), *readers)}
    family = readers[0].family if len(families) == 1 else None

    def label(environment: Writer, route: str = "") -> str:
        return f"{environment.name.removeprefix(f'{family}-' if family else '')} {route}".strip()

    rows = [(label(*writer), [found.get((*writer, r)) for r in readers]) for writer in writers]
    return Grid(title, family, list(map(label, readers)), rows)
