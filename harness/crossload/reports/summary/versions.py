"""The summary of a matrix with many versions: which of them each model can move to."""

import re
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import chain

from crossload.core.results import Report, Result
from crossload.core.steps import Direction
from crossload.core.verdicts import Verdict
from crossload.reports import findings, text
from crossload.reports.causes import by_cause
from crossload.reports.costs import describe_costs
from crossload.reports.scopes import is_unaffected, list_tested
from crossload.reports.suites import SuiteRun
from crossload.reports.summary import suites
from crossload.reports.summary.page import Page, code, table, table_row

_MAX_CAUSES = 15
_MAX_NAMES = 30


class _Column(StrEnum):
    UPGRADE = "safe to upgrade to"
    ROLLBACK = "safe to roll back to"
    ACROSS = "also safe in"
    UNAFFECTED = "not affected by"
    SAME = "nothing differs in"
    UNSAFE = "not safe in"
    UNKNOWN = "no answer in"


_SAFE = (_Column.UPGRADE, _Column.ROLLBACK, _Column.ACROSS)


def render(report: Report, ordinary: Sequence[Result], runs: Sequence[SuiteRun]) -> str:
    page = Page(text.summary(report))
    page.add(list(_problems(report, ordinary)), "lines")
    for run in runs:
        page.add(list(suites.list_problems(run)), "lines")
    for run in runs:
        suites.add_counts(page, run)
    if ordinary or not runs:
        _add_table(page, ordinary)
    moves = [result for result in ordinary if not result.cell.is_control] or ordinary
    scoped = [result for result in moves if result.scope]
    page.add_lazily(map(_scope, scoped), len(scoped), "scopes")
    return str(page)


def _problems(report: Report, results: Sequence[Result]) -> Iterator[str]:
    causes, notices = by_cause(results), text.notices(report)
    for first, *others in causes[:_MAX_CAUSES]:
        more = f" and {len(others)} more" if others else ""
        changes = [*findings.list_changes(first), *findings.list_rows(first.effect, False)]
        leading = [text.shorten("; ".join(changes), 600)] if changes else []
        known = [text.shorten(line, 400) for line in findings.list_causes(first)]
        lines = [*leading, text.headline(first.quotable or first.message), *known]
        yield f"- **{first.verdict}** in {code(first.cell.id)}{more}: {code(lines[0])}"
        yield from (f"  - {code(line)}" for line in lines[1:])
    for entry in report.obsolete[:_MAX_CAUSES]:
        yield f"- **obsolete waiver**: {code(text.obsolete(entry))}"
    for notice in notices[-_MAX_CAUSES:]:
        yield f"- **note**: {code(text.shorten(notice, 600))}"


def _add_table(page: Page, results: Sequence[Result]) -> None:
    models: dict[str, list[Result]] = {}
    for result in results:
        models.setdefault(result.cell.artifact_id, []).append(result)
    ordered = sorted(models.items(), key=lambda item: not any(r.is_problem for r in item[1]))
    rows = {name: _columns(own) for name, own in ordered}
    used = [column for column in _Column if any(column in row for row in rows.values())]
    body = (
        [code(name), *(_names(row.get(column, []), column) for column in used)]
        for name, row in rows.items()
    )
    head = table(["model", *used], [])
    page.add_lazily(chain(head, map(table_row, body)), len(head) + len(rows), "models")


def _scope(result: Result) -> str:
    assert result.scope
    left_out = (f"left out: {what}" for what in result.scope.left_out)
    said = "; ".join([*text.scope(result), *describe_costs(result), *left_out])
    return f"- {code(result.cell.id)}: {code(text.shorten(said, 1000))}"


def _columns(results: Sequence[Result]) -> dict[_Column, list[Result]]:
    columns: dict[_Column, list[Result]] = {}
    for result in results:
        # A control says nothing of a move, unless it fails.
        if not (result.cell.is_control and _is_sound(result)):
            columns.setdefault(_column(result), []).append(result)
    return columns


def _column(result: Result) -> _Column:
    if not _is_sound(result):
        return _Column.UNSAFE if result.verdict.is_failure else _Column.UNKNOWN
    scope = result.scope
    if scope and not scope.tested:
        if scope.only_guessed and not scope.also_changed:
            return _Column.UNKNOWN
        if scope.also_changed:
            return _Column.ACROSS
        return _Column.UNAFFECTED if is_unaffected(scope) else _Column.SAME
    directions = {Direction.UPGRADE: _Column.UPGRADE, Direction.ROLLBACK: _Column.ROLLBACK}
    return directions.get(result.cell.direction, _Column.ACROSS)


def _is_sound(result: Result) -> bool:
    """A weak match shows too little, and a known break is still a break."""
    return result.verdict is Verdict.MATCH and not result.weak


def _names(results: Sequence[Result], column: _Column) -> str:
    names = [_name(result, column) for result in results[:_MAX_NAMES]]
    if results[_MAX_NAMES:]:
        names.append(f"and {len(results) - _MAX_NAMES} more")
    return ", ".join(names)


def _name(result: Result, column: _Column) -> str:
    name = result.cell.reader.name
    scope = result.scope
    notes = []
    if not _is_sound(result):
        notes.append(f"known {result.verdict}" if result.waiver else text.mark(result))
    elif column is _Column.UNKNOWN:
        notes.append("the baseline was guessed")
    elif scope and column in _SAFE:
        # An environment is often named after a package, and only a tested one is called safe.
        untested = {*scope.not_loaded, *scope.guessed}
        if any(re.search(rf"(^|-){re.escape(other)}(-|$)", name) for other in untested):
            name = list_tested(scope) or " and ".join(scope.also_changed)
        elif scope.tested and (untested or result.cell.reader.requirements):
            notes.append(f"for {code(list_tested(scope))}")
    if result.is_rounding:
        notes.append("within rounding")
    if result.synthetic and result.verdict is Verdict.MATCH:
        notes.append("synthetic inputs")
    return f"{code(name)} ({', '.join(notes)})" if notes else code(name)
