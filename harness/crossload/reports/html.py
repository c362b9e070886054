"""index.html, for a browser with no network and under Jenkins's content security policy.

So there is no script and no inline style, and a plot is SVG with attributes alone.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import jinja2

from crossload.comparison.compare import POWERS
from crossload.core.results import Report, Result
from crossload.core.verdicts import Verdict
from crossload.reports import findings, suites, text
from crossload.reports.causes import by_cause, group
from crossload.reports.grids import grids, suite_grids
from crossload.util.printable import printable

INDEX = "index.html"
STYLE = "report.css"
FILES = (INDEX, STYLE, "cells-*.html")
# The cells' details go on further pages after this many, so that none is slow to open.
_CELLS_A_PAGE = 250
_MAX_CAUSES = 30
_BAR_HEIGHT = 60


@dataclass(frozen=True)
class _Bar:
    label: str
    count: int
    height: int


def render(report: Report) -> Iterator[tuple[str, str]]:
    """Each file's name and text."""
    ordinary, runs = suites.split(report.results)
    # Of a suite, one cell stands for all that have its cause.
    alike = {results[0].cell: results for run in runs for results in run.causes}
    shown = [*ordinary, *(results[0] for results in alike.values())]
    ordered = sorted(shown, key=lambda r: (not r.is_problem, r.verdict is Verdict.MATCH))
    pages = [ordered[at : at + _CELLS_A_PAGE] for at in range(0, len(ordered) or 1, _CELLS_A_PAGE)]
    names = [INDEX, *(f"cells-{number}.html" for number in range(2, len(pages) + 1))]
    links = {
        result.cell.id: f"{names[at // _CELLS_A_PAGE].replace(INDEX, '')}#cell-{at + 1}"
        for at, result in enumerate(ordered)
    }

    @cache
    def differences(writer: str, reader: str) -> Mapping[str, object] | None:
        known = report.versions.get(writer), report.versions.get(reader)
        return text.differences(known[0], known[1]) if known[0] and known[1] else None

    shared = {"report": report, "text": text, "links": links, "look": _look, "bars": _bars}
    shared |= {"summary": text.summary(report)}
    shared |= {"differences": differences, "causes": by_cause(ordinary), "most": _MAX_CAUSES}
    shared |= {"findings": findings, "suites": suites, "runs": runs, "suite_grids": suite_grids}
    shared |= {"alike": alike, "by_case": lambda rs: group(rs, lambda r: r.cell.case.name)}
    template = templates().get_template("page.html")
    for name, page in zip(names, pages, strict=True):
        overview = list(grids(ordinary)) if name == INDEX else None
        yield name, template.render(shared, grids=overview, results=page)
    yield STYLE, files(__package__).joinpath("templates", STYLE).read_text("utf-8")


@cache
def templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )


def _look(result: Result) -> tuple[str, str]:
    """A class for colour, and a sign for where there is none."""
    if result.is_problem:
        return ("failure", "\N{BALLOT X}") if result.verdict.is_failure else ("error", "?")
    if result.verdict is not Verdict.MATCH:
        return "aside", "\N{EN DASH}"
    return ("weak", "~") if result.weak else ("match", "\N{CHECK MARK}")


def _bars(result: Result) -> list[_Bar]:
    """By the logarithm of each count, so that a few bad values show among many good ones."""
    if not any(power is not None for power in result.errors):
        return []
    most = math.log1p(max(result.errors.values()))
    bars = []
    for power in (None, *range(POWERS[0], POWERS[1] + 1)):
        sign = {POWERS[0]: "\N{LESS-THAN OR EQUAL TO}", POWERS[1]: "\N{GREATER-THAN OR EQUAL TO}"}
        label = "0" if power is None else f"{sign.get(power, '')}1e{power}"
        count = result.errors.get(power, 0)
        bars.append(_Bar(label, count, round(_BAR_HEIGHT * math.log1p(count) / most)))
    return bars
