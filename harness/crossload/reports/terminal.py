"""A writer-by-reader grid for each case or suite, then the failures grouped by cause."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from rich.console import Console
from rich.segment import Segments
from rich.text import Text

from crossload.core.results import Report, Result
from crossload.core.verdicts import Verdict
from crossload.reports import suites, text
from crossload.reports.causes import by_cause, group
from crossload.reports.grids import Count, Grid, grids, rank, suite_grids
from crossload.reports.suites import SuiteRun
from crossload.util.printable import count_of, printable

_MAX_CAUSES = 15
_MAX_REASONS = 5
_MAX_CELLS = 8
_MAX_LINES = 14
_MAX_SCOPES = 20


def show(report: Report) -> None:
    notices = (Text(printable(notice), "yellow") for notice in text.notices(report))
    _print(chain(_overview(report), _problems(report), notices))
    _print([_summary(report)], end="\n")


def show_problems(report: Report) -> None:
    _print(_problems(report))


def _overview(report: Report) -> Iterator[Text]:
    ordinary, runs = suites.split(report.results)
    for grid in grids(ordinary):
        yield Text.assemble(_grid(grid), *_scopes(grid))
    for run in runs:
        yield from map(_suite_grid, suite_grids(run))
        yield _survey(run)
    for entry, results in group(ordinary, lambda result: result.waiver).items():
        if entry:
            where = f"  {count_of(len(results), 'cell')}, {entry.location}"
            yield _titled(Text.assemble((f"known {entry.verdict}", "yellow"), where), entry.reason)
    if used := {r.cell.id: r.cache for r in report.results if r.cache and not r.verdict.is_failure}:
        width = max(map(len, used))
        lines = (f"{name:<{width}}  {text.saving(use)}" for name, use in used.items())
        yield _titled(Text("compile caches", "bold"), "\n".join(lines))
    caveats = defaultdict(list)
    for result in ordinary:
        for caveat in _caveats(result):
            caveats[caveat].append(result)
    for caveat, results in caveats.items():
        yield _titled(Text(printable(caveat), "yellow"), _ids(results))


def _problems(report: Report) -> Iterator[Text]:
    ordinary, runs = suites.split(report.results)
    for alike in by_cause(ordinary):
        lines = [*dict.fromkeys(remark for r in alike[:_MAX_CELLS] for remark in text.remarks(r))]
        lines += [f"likewise:\n{_indent(_ids(alike[1:]))}"] if alike[1:] else []
        yield _problem(report, alike[0], lines)
    for run in runs:
        shown, rest = run.first_causes(_MAX_CAUSES)
        for alike in shown:
            yield _problem(report, alike[0], list(_extent(alike)))
        for line in suites.describe_rest(rest):
            yield Text(printable(line), "bold red")
    for entry in report.obsolete:
        yield _titled(Text("obsolete waiver", "bold red"), text.obsolete(entry))


def _problem(report: Report, result: Result, more: Sequence[str]) -> Text:
    lines = [text.shorten(line, 400) for line in text.gist(result.message)]
    if len(lines) > _MAX_LINES:
        lines[_MAX_LINES // 2 : -_MAX_LINES // 2] = ["[...]"]
    lines[:0] = (text.shorten(line, 1000) for line in text.lead(result))
    if result.verdict in (Verdict.CRASH, Verdict.TIMEOUT):  # Only the log can say why.
        lines += [f"| {text.shorten(line, 200)}" for line in text.gist(result.log)[-_MAX_LINES:]]
    lines += [*more, f"rerun: {text.rerun(report, result)}"]
    lines += [f"next: {command}"] if (command := text.next_step(report, result)) else []
    heading = Text.assemble((result.verdict, _style(result)), "  ", (result.cell.id, "bold"))
    return _titled(heading, "\n".join(lines))


def _extent(alike: Sequence[Result]) -> Iterator[str]:
    yield from text.remarks(alike[0])
    if alike[1:]:
        yield f"alike in {suites.describe_extent(alike)}: {suites.name_members(alike)}"
        yield from (f"  {line}" for line in suites.list_moves(alike))


def _survey(run: SuiteRun) -> Text:
    found = run.survey
    width = max((len(own.writer) for own in found.coverage), default=0)
    lines = [f"{own.writer:<{width}}  {found.describe(own)}" for own in found.coverage]
    for title, omissions in zip(
        suites.count_omissions(found), found.omissions.values(), strict=True
    ):
        lines.append(f"{title}; index.html names them")
        for omission in omissions[:_MAX_REASONS]:
            lines.append(f"{len(omission.members):>5}  {text.shorten(omission.reason, 200)}")
    heading = (f"{run.case} covers", "bold"), ("  (where the control matched)", "dim")
    return _titled(Text.assemble(*heading), "\n".join(lines))


def _grid(grid: Grid[Result]) -> Text:
    rows = [[Text(name, "bold"), *map(_mark, results)] for name, results in grid.rows]
    return _lay_out(grid, rows)


def _suite_grid(grid: Grid[list[Count]]) -> Text:
    """A writer has a line for each mark, which keeps many readers within a screen's width."""
    width = max(len(writer) for writer, _ in grid.rows)
    rows = []
    for writer, places in grid.rows:
        columns = [{count.mark: count.members for count in counts or ()} for counts in places]
        examples = {count.mark: count.example for counts in places for count in counts or ()}
        for number, example in enumerate(sorted(examples.values(), key=rank)):
            mark, style = text.mark(example), _style(example)
            label = Text.assemble((("" if number else writer).ljust(width + 2), "bold"), mark)
            counts = (Text(str(c[mark]), style) if mark in c else _mark(None) for c in columns)
            rows.append([label, *counts])
    return _lay_out(grid, rows)


def _lay_out(grid: Grid[Any], body: Sequence[list[Text]]) -> Text:
    """By hand: a table library would wrap or cut the verdicts in a CI log."""
    rows = [[Text("writer \\ reader", "dim"), *(Text(name, "bold") for name in grid.readers)]]
    rows += body
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    family = f"  ({grid.family})" if grid.family else ""
    table = Text.assemble((grid.title, "bold"), (family, "dim"))
    for row in rows:
        gap = "\n  "
        for cell, width in zip(row, widths, strict=True):
            table.append(gap).append_text(cell)
            gap = " " * (width - len(cell) + 2)
    return table


def _scopes(grid: Grid[Result]) -> list[Text]:
    """A control has a line only where it is all that ran."""
    ran = [
        (writer, reader, result)
        for writer, results in grid.rows
        for reader, result in zip(grid.readers, results, strict=True)
        if result and result.scope
    ]
    moves = [entry for entry in ran if not entry[2].cell.is_control] or ran
    shown, rest = moves[:_MAX_SCOPES], moves[_MAX_SCOPES:]
    lines = [f"{writer} -> {reader}: {text.scope(result)[0]}" for writer, reader, result in shown]
    lines += [f"index.html has the scope of {len(rest)} more"] if rest else []
    return [Text("\n" + _indent("\n".join(lines)), "dim")] if lines else []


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


def _titled(heading: Text, body: str) -> Text:
    return Text.assemble(heading, "\n", _indent(body))


def _print(paragraphs: Iterable[Text], end: str = "\n\n") -> None:
    """As segments, which are never wrapped or cut."""
    console = Console()
    for paragraph in paragraphs:
        whole = Text.assemble(paragraph)  # Only in a span is a style rendered.
        whole.expand_tabs()
        console.print(Segments(whole.render(console, end)), crop=False)
