"""index.html, for a browser with no network and under Jenkins's content security policy.

So there is no script and no inline style, and a plot is SVG with attributes alone.
"""

import math
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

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
_ENDS = {POWERS[0]: "\N{LESS-THAN OR EQUAL TO}", POWERS[1]: "\N{GREATER-THAN OR EQUAL TO}"}
_AXIS = {None: "0"} | {p: f"{_ENDS.get(p, '')}1e{p}" for p in range(POWERS[0], POWERS[1] + 1)}


class _Bar(NamedTuple):
    place: int
    label: str
    values: int
    height: int


class _Mark(NamedTuple):
    """How a cell looks in a grid, and where its section is."""

    kind: str
    label: str
    link: str


class _Section(NamedTuple):
    result: Result
    anchor: str
    facts: str
    remarks: list[str]
    # These two are HTML.
    plot: str
    packages: str
    commands: str


def render(report: Report) -> Iterator[tuple[str, str]]:
    """Each file's name and text."""
    ordinary, runs = suites.split(report.results)
    # Of a suite, one cell stands for all that have its cause.
    causes = [results for run in runs for results in run.causes]
    shown = [*ordinary, *(results[0] for results in causes)]
    ordered = sorted(shown, key=lambda r: (not r.is_problem, r.verdict is Verdict.MATCH))
    starts = range(0, len(ordered) or 1, _CELLS_A_PAGE)
    names = [INDEX, *(f"cells-{number}.html" for number in range(2, len(starts) + 1))]
    marks = {
        result.cell: _mark(result, f"{names[at // _CELLS_A_PAGE].replace(INDEX, '')}#cell-{at + 1}")
        for at, result in enumerate(ordered)
    }
    shared = {
        "report": report,
        "summary": text.summary(report),
        "marks": marks,
        "runs": runs,
        "causes": by_cause(ordinary),
        "alike": {results[0].cell: results for results in causes if results[1:]},
        "most": _MAX_CAUSES,
    }
    shared |= {"text": text, "findings": findings, "suites": suites, "suite_grids": suite_grids}
    shared |= {"look": _look, "by_case": lambda rs: group(rs, lambda r: r.cell.case.name)}
    sections = list(_sections(report, ordered))
    template = templates().get_template("page.html")
    for name, start in zip(names, starts, strict=True):
        overview = list(grids(ordinary)) if name == INDEX else None
        own = sections[start : start + _CELLS_A_PAGE]
        yield name, template.render(shared, grids=overview, sections=own)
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


def _sections(report: Report, results: list[Result]) -> Iterator[_Section]:
    parts: Any = templates().get_template("parts.html").make_module({"labels": _AXIS.values()})

    @cache
    def packages(writer: str, reader: str, is_problem: bool) -> str:
        old, new = report.versions.get(writer), report.versions.get(reader)
        differing = text.differences(old, new) if old and new else None
        return parts.package_table(writer, reader, differing, is_problem) if differing else ""

    for number, result in enumerate(results, 1):
        cell, bars = result.cell, _bars(result)
        commands = filter(None, [text.rerun(report, result), text.next_step(report, result)])
        yield _Section(
            result,
            f"cell-{number}",
            ", ".join(_facts(result)),
            _remarks(result),
            parts.plot(bars) if bars else "",
            packages(cell.writer.name, cell.reader.name, result.is_problem),
            "\n".join(commands),
        )


def _facts(result: Result) -> Iterator[str]:
    yield result.cell.direction
    if result.is_rounding:
        yield "within rounding"
    if result.max_abs is not None:
        yield f"largest error {result.max_abs:.2g}"
    if result.seconds:
        yield f"{result.seconds:.2f} s"
    if result.cached:
        yield "cached"


def _remarks(result: Result) -> list[str]:
    found = text.scope(result) + text.remarks(result)
    if result.cache:
        found.append(text.saving(result.cache))
    if result.waiver:
        found.append(f"known: {result.waiver.reason}")
    return found


def _mark(result: Result, link: str) -> _Mark:
    kind, sign = _look(result)
    return _Mark(kind, f"{sign} {text.mark(result)}", link)


def _look(result: Result) -> tuple[str, str]:
    """A class for colour, and a sign for where there is none."""
    if result.is_problem:
        return ("failure", "\N{BALLOT X}") if result.verdict.is_failure else ("error", "?")
    if result.verdict is not Verdict.MATCH:
        return "aside", "\N{EN DASH}"
    return ("weak", "~") if result.weak else ("match", "\N{CHECK MARK}")


def _bars(result: Result) -> list[_Bar]:
    """By the logarithm of each count, so that a few bad values show among many good ones."""
    if result.errors.keys() <= {None}:
        return []
    most = math.log1p(max(result.errors.values()))
    return [
        _Bar(place, label, count, round(_BAR_HEIGHT * math.log1p(count) / most))
        for place, (power, label) in enumerate(_AXIS.items())
        if (count := result.errors.get(power))
    ]
