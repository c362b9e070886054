"""A writer-by-reader grid for each case, then the failures grouped by cause."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.text import Text

from crossload.core.results import Report, Result
from crossload.core.verdicts import Verdict
from crossload.reports import text
from crossload.reports.grids import Grid, grids
from crossload.util.printable import count_of, printable

K = TypeVar("K", bound=Hashable)
_MAX_CELLS = 8
_MAX_LINES = 14
_MAX_SCOPES = 20


def show(report: Report) -> None:
    console = _console()
    for grid in grids(report.results):
        console.print(_grid(grid), *_scopes(grid), sep="\n", end="\n\n")
    for entry, results in _group(report.results, lambda result: result.waiver).items():
        if entry:
            count = count_of(len(results), "cell")
            heading = Text.assemble(
                (f"known {entry.verdict}", "yellow"), f"  {count}, {entry.location}"
            )
            console.print(heading, _indent(entry.reason), sep="\n", end="\n\n")
    if used := {r.cell.id: r.cache for r in report.results if r.cache and not r.verdict.is_failure}:
        width = max(map(len, used))
        lines = (f"{name:<{width}}  {text.saving(use)}" for name, use in used.items())
        console.print(
            Text("compile caches", "bold"), _indent("\n".join(lines)), sep="\n", end="\n\n"
        )
    caveats = defaultdict(list)
    for result in report.results:
        for caveat in _caveats(result):
            caveats[caveat].append(result)
    for caveat, results in caveats.items():
        console.print(Text(printable(caveat), "yellow"))
        console.print(_indent(_ids(results)), end="\n\n")
    show_problems(report)
    for notice in text.notices(report):
        console.print(Text(printable(notice), "yellow"), end="\n\n")
    console.print(_summary(report))


def show_problems(report: Report) -> None:
    console = _console()
    for results in text.by_cause(report):
        first = results[0]
        lines = [text.shorten(line, 400) for line in text.gist(first.message)]
        if len(lines) > _MAX_LINES:
            lines[_MAX_LINES // 2 : -_MAX_LINES // 2] = ["[...]"]
        lines[:0] = (text.shorten(line, 1000) for line in text.lead(first))
        if first.verdict in (Verdict.CRASH, Verdict.TIMEOUT):  # Only the log can say why.
            lines += [f"| {text.shorten(line, 200)}" for line in text.gist(first.log)[-_MAX_LINES:]]
        lines += dict.fromkeys(remark for r in results[:_MAX_CELLS] for remark in text.remarks(r))
        if len(results) > 1:
            lines.append(f"likewise:\n{_indent(_ids(results[1:]))}")
        lines.append(f"rerun: {text.rerun(report, first)}")
        lines += [f"next: {command}"] if (command := text.next_step(report, first)) else []
        console.print(Text.assemble((first.verdict, _style(first)), "  ", (first.cell.id, "bold")))
        console.print(_indent("\n".join(lines)), end="\n\n")
    for entry in report.obsolete:
        heading = Text("obsolete waiver", "bold red")
        console.print(heading, _indent(text.obsolete(entry)), sep="\n", end="\n\n")


def _grid(grid: Grid) -> Text:
    """Laid out by hand: a table library would wrap or cut the verdicts in a CI log."""
    title = grid.title
    family = grid.family
    readers = grid.readers
    rows = [[Text("writer \\ reader", "dim"), *(Text(name, "bold") for name in readers)]]
    rows += [[Text(name, "bold"), *map(_mark, results)] for name, results in grid.rows]
    widths = [max(len(row[column]) for row in rows) for column in range(len(readers) + 1)]
    lines = [Text.assemble((title, "bold"), (f"  ({family})" if family else "", "dim"))]
    for row in rows:
        padded = (cell + " " * (width - len(cell)) for cell, width in zip(row, widths, strict=True))
        lines.append(Text("  ") + Text("  ").join(padded))
        lines[-1].rstrip()
    return Text("\n").join(lines)


def _scopes(grid: Grid) -> list[Text]:
    """A control has a line only where it is all that ran."""
    ran = [
        (writer, reader, result)
        for writer, results in grid.rows
        for reader, result in zip(grid.readers, results, strict=True)
        if result and result.scope
    ]
    moves = [entry for entry in ran if not entry[2].cell.is_control] or ran
    lines = [f"{writer} -> {reader}: {text.scope(result)[0]}" for writer, reader, result in moves]
    if len(lines) > _MAX_SCOPES:
        lines[_MAX_SCOPES:] = [f"index.html has the scope of {len(lines) - _MAX_SCOPES} more"]
    return [Text(_indent(line), "dim") for line in lines]


def _mark(result: Result | None) -> Text:
    if result is None:
        return Text("-", "dim")
    return Text(text.mark(result), _style(result))


def _style(result: Result) -> str:
    if result.is_problem:
        return "bold red" if result.verdict.is_failure else "bold magenta"
    return "green" if result.verdict is Verdict.MATCH and not result.weak else "yellow"


def _caveats(result: Result) -> list[str]:
    """What is worth saying about a cell that did not fail."""
    if result.verdict is Verdict.SKIPPED:
        return [f"skipped: {result.message}"]
    if result.verdict is Verdict.MATCH:
        return list(filter(None, [result.message, *text.remarks(result)]))
    return []


def _summary(report: Report) -> Text:
    line = text.summary(report)
    return Text(line, "bold red" if report.status else "bold green")


def _ids(results: Sequence[Result]) -> str:
    ids = [result.cell.id for result in results]
    if len(ids) > _MAX_CELLS:
        ids[_MAX_CELLS:] = [f"and {len(ids) - _MAX_CELLS} more"]
    return "\n".join(ids)


def _indent(block: str) -> str:
    return "\n".join(f"  {line}".rstrip() for line in printable(block).splitlines())


def _group(results: Iterable[Result], key: Callable[[Result], K]) -> dict[K, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[key(result)].append(result)
    return groups


def _console() -> Console:
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
