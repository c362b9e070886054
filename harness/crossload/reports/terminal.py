"""A writer-by-reader grid for each case, then the failures grouped by cause."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.text import Text

from crossload.matrix import Environment
from crossload.printable import printable
from crossload.reports import text
from crossload.results import Report, Result
from crossload.verdicts import Verdict

K = TypeVar("K", bound=Hashable)
_MOST_CELLS = 8
_MOST_LINES = 14


def show(report: Report) -> None:
    console = _console()
    by_grid = _group(report.results, lambda result: (result.cell.case.name, _formats(result)[0]))
    for (case, format_name), results in by_grid.items():
        console.print(_grid(f"{case}/{format_name}", results), end="\n\n")
    for entry, results in _group(report.results, lambda result: result.waiver).items():
        if entry:
            count = f"{len(results)} cell{'s' * (len(results) > 1)}"
            heading = Text.assemble(
                (f"known {entry.verdict}", "yellow"), f"  {count}, {entry.place}"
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
    console.print(_summary(report))


def show_problems(report: Report) -> None:
    console = _console()
    problems = (result for result in report.results if result.is_problem)
    for results in _group(problems, lambda r: (text.cause(r), r.lapsed, r.control)).values():
        first = results[0]
        lines = [text.shorten(line, 400) for line in text.gist(first.message)]
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES // 2 : -_MOST_LINES // 2] = ["[...]"]
        if first.verdict in (Verdict.CRASH, Verdict.TIMEOUT):  # Only the log can say why.
            lines += [
                f"| {text.shorten(line, 200)}" for line in text.gist(first.log)[-_MOST_LINES:]
            ]
        lines += dict.fromkeys(remark for r in results[:_MOST_CELLS] for remark in text.remarks(r))
        if len(results) > 1:
            lines.append(f"likewise:\n{_indent(_ids(results[1:]))}")
        lines.append(f"rerun: {text.rerun(report, first)}")
        console.print(Text.assemble((first.verdict, _style(first)), "  ", (first.cell.id, "bold")))
        console.print(_indent("\n".join(lines)), end="\n\n")
    for entry in report.obsolete:
        heading = Text("obsolete waiver", "bold red")
        console.print(heading, _indent(text.obsolete(entry)), sep="\n", end="\n\n")


def _grid(title: str, results: Sequence[Result]) -> Text:
    """Laid out by hand: a table library would wrap or cut the verdicts in a CI log."""
    found = {(r.cell.writer, _formats(r)[1], r.cell.reader): r for r in results}
    case = results[0].cell.case
    writers = list(dict.fromkeys((writer, route) for writer, route, _ in found))
    shown = {reader for *_, reader in found}
    unlisted = (writer for writer in case.writers if writer not in case.readers)
    readers = [e for e in (*unlisted, *case.readers) if e in shown]
    families = {e.family for e in (*(writer for writer, _ in writers), *readers)}
    family = readers[0].family if len(families) == 1 else None

    def label(environment: Environment, route: str = "") -> Text:
        name = environment.name.removeprefix(f"{family}-" if family else "")
        return Text(f"{name} {route}".strip(), "bold")

    rows = [[Text("writer \\ reader", "dim"), *map(label, readers)]]
    for writer in writers:
        rows.append([label(*writer), *(_mark(found.get((*writer, reader))) for reader in readers)])
    widths = [max(len(row[column]) for row in rows) for column in range(len(readers) + 1)]
    lines = [Text.assemble((title, "bold"), (f"  ({family})" if family else "", "dim"))]
    for row in rows:
        padded = (cell + " " * (width - len(cell)) for cell, width in zip(row, widths, strict=True))
        lines.append(Text("  ") + Text("  ").join(padded))
        lines[-1].rstrip()
    return Text("\n").join(lines)


def _formats(result: Result) -> list[str]:
    """What the writer saved, and the conversions after that. Or `cache`, and the scenario."""
    if result.cell.cache:
        return result.cell.format.split(".")
    saved, plus, route = result.cell.format.partition("+")
    return [saved, plus + route]


def _mark(result: Result | None) -> Text:
    if result is None:
        return Text("-", "dim")
    if result.waiver:
        return Text(f"({result.verdict})", _style(result))
    return Text("weak match" if result.weak else result.verdict, _style(result))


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
    counts = Counter("known" if result.waiver else _mark(result).plain for result in report.results)
    parts = [f"{count} {name}" for name, count in counts.most_common()]
    if report.obsolete:
        parts.append(f"and {len(report.obsolete)} obsolete under `known`")
    total, cached = len(report.results), sum(result.cached for result in report.results)
    line = f"{total} cell{'s' * (total != 1)}: {', '.join(parts)}"
    line += f" ({cached} cached)" if cached else ""
    return Text(line, "bold red" if report.status else "bold green")


def _ids(results: Sequence[Result]) -> str:
    ids = [result.cell.id for result in results]
    if len(ids) > _MOST_CELLS:
        ids[_MOST_CELLS:] = [f"and {len(ids) - _MOST_CELLS} more"]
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
