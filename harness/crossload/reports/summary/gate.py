"""The summary of one change, for its reviewer: the packages, the models and a verdict for each."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from crossload.core.results import Report, Result
from crossload.core.verdicts import Verdict
from crossload.reports import findings, text
from crossload.reports.costs import describe_costs
from crossload.reports.scopes import is_unaffected
from crossload.reports.summary.page import Page, code, table
from crossload.util.printable import count_of, listing

_MAX_PACKAGES = 10
_MAX_FOLDED = 60
_MAX_NAMES = 6
_MAX_NOTES = 15
_FAILURES = {
    Verdict.MISMATCH: "different answers",
    Verdict.LOAD_ERROR: "does not load",
    Verdict.INFER_ERROR: "loads, but fails when it is called",
    Verdict.CONVERT_ERROR: "does not convert",
    Verdict.CRASH: "crashes",
    Verdict.TIMEOUT: "does not finish in time",
    Verdict.SLOWDOWN: "same answers, but too slow",
}
# The folders of a path on the machine that ran it, which tell a reviewer nothing.
_FOLDERS = re.compile(r"(?<![\w.:/<>)\]-])(\.\./|/(?=[^\s'\"/]+/))([^\s'\"/]+/)*")
_SIDE = re.compile(r"\b([Tt]he|no|its) (writer|reader)\b")
_SIDES = {"writer": "old environment", "reader": "new environment"}


@dataclass(frozen=True)
class _Model:
    name: str
    # How it did after the change, and before it if that was a problem already.
    after: Result
    before: Result | None

    @property
    def worst(self) -> Result:
        return self.before or self.after

    @property
    def breaks(self) -> bool:
        return self.worst.is_problem and self.worst.verdict.is_failure


def is_gate(report: Report) -> bool:
    """Whether each case goes from one environment to one other."""
    cells = [result.cell for result in report.results]
    moves = {(c.case.name, c.writer.name, c.reader.name) for c in cells if not c.is_control}
    moved = {cell.artifact_id for cell in cells if not cell.is_control}
    return (
        bool(moves)
        and len(moves) == len({cell.case.name for cell in cells})
        and not any(cell.cache for cell in cells)
        and all(r.cell.artifact_id in moved for r in report.results if r.is_problem)
    )


def render(report: Report) -> str:
    models = _list_models(report)
    page = Page(_title(report, models))
    _add_packages(page, report, models)
    page.add(_verdicts(models), "models")
    page.add([*_notes(report), *_problems(models)], "lines")
    page.fold("What was checked", [line for one in models for line in _checked(one)], "lines")
    return str(page)


def _list_models(report: Report) -> list[_Model]:
    """Those that need a look come first."""
    moves = [result for result in report.results if not result.cell.is_control]
    failed = {r.cell.artifact_id: r for r in report.results if r.cell.is_control and r.is_problem}
    formats = Counter(result.cell.case.name for result in moves)
    models = []
    for result in moves:
        name = result.cell.case.name
        name = f"{name} ({result.cell.format})" if formats[name] > 1 else name
        models.append(_Model(name, result, failed.get(result.cell.artifact_id)))
    return sorted(
        models, key=lambda m: (not m.breaks, not m.worst.is_problem, _is_settled(m.worst))
    )


def _is_settled(result: Result) -> bool:
    scope = result.scope
    is_guess = bool(scope and scope.only_guessed and not (scope.tested or scope.also_changed))
    return result.verdict is Verdict.MATCH and not result.weak and not is_guess


def _title(report: Report, models: Sequence[_Model]) -> str:
    broken = sum(model.breaks for model in models)
    accepted = sum(bool(model.worst.waiver) for model in models)
    settled = sum(_is_settled(model.worst) for model in models)
    counts = {
        "fails" if broken == 1 else "fail": broken,
        "accepted as broken": accepted,
        "with no clear answer": len(models) - broken - accepted - settled,
        "passes" if settled == 1 else "pass": settled,
    }
    parts = [f"{count} {what}" for what, count in counts.items() if count]
    if report.unanswered:
        parts = ["no answer"]
    if report.obsolete:
        parts.append("and `known` is out of date")
    return f"{count_of(len(models), 'model')}: {', '.join(parts)}"


def _add_packages(page: Page, report: Report, models: Sequence[_Model]) -> None:
    loading = dict[tuple[str, str], list[str]]()
    for model in models:
        cell, scope = model.after.cell, model.after.scope
        sides = [report.versions.get(side.name) for side in (cell.writer, cell.reader)]
        locked = text.differences(sides[0], sides[1]) if sides[0] and sides[1] else {}
        for name, (old, new) in (scope.changed if scope else locked).items():
            users = loading.setdefault((name, f"{old or 'none'} -> {new or 'none'}"), [])
            if scope and name not in scope.not_loaded:
                users.append(model.name)
    # A model that did not run could have loaded any of them.
    nobody = "no model" if all(model.after.scope for model in models) else "no model that ran"
    rows = [
        [code(name), code(change), _users(users, len(models)) or nobody]
        for (name, change), users in sorted(loading.items(), key=lambda item: not item[1])
    ]
    head = ["package", "change", "loaded by"]
    if rows:
        page.add(table(head, rows[:_MAX_PACKAGES]), "packages")
    elif all(model.after.scope and model.after.control for model in models):
        page.add(["No package changed."], "lines")
    if rest := rows[_MAX_PACKAGES:]:
        lines = table(head, rest[:_MAX_FOLDED])
        lines += ["", "index.html has the others."] if rest[_MAX_FOLDED:] else []
        page.fold(f"{count_of(len(rest), 'more package')} changed", lines, "packages")


def _users(names: Sequence[str], total: int) -> str:
    if len(names) == total > _MAX_NAMES:
        return f"all {total} models"
    return listing([code(name) for name in names], _MAX_NAMES)


def _verdicts(models: Sequence[_Model]) -> list[str]:
    rows = [[code(model.name), _verdict(model)] for model in models]
    if not any(model.after.costs for model in models):
        return table(["model", "verdict"], rows)
    for row, model in zip(rows, models, strict=True):
        row.append("; ".join(describe_costs(model.after)))
    return table(["model", "verdict", "cost, with its range"], rows)


def _verdict(model: _Model) -> str:
    result = model.worst
    old = code(result.cell.writer.name)
    if result.verdict is Verdict.MATCH:
        return _describe_match(result)
    if result.verdict is Verdict.SKIPPED:
        return "not compared"
    if result.verdict is Verdict.ENV_ERROR:
        said = "no answer: it could not be run"
    elif result.verdict is Verdict.WRITE_ERROR:
        said = f"no answer: there is nothing from {old} to compare with"
    elif model.before and result.verdict is Verdict.MISMATCH:
        said = f"does not give the same answers twice, even in {old}"
    else:
        said = _FAILURES.get(result.verdict, "fails")
        said += f", even in {old}" if model.before else ""
    said = f"{said} (accepted under `known`)" if result.waiver else f"**{said}**"
    leading = findings.list_changes(result)[: 2 if result.metric else 1]
    return f"{said}: {_quote('; '.join(leading), 300)}" if leading else said


def _describe_match(result: Result) -> str:
    scope = result.scope
    if result.weak:
        return "same answers, but a **weak match**: it shows too little"
    if not _is_settled(result):
        return "no answer: the old versions were guessed"
    if scope and is_unaffected(scope):
        return "not affected"
    parts = ["same answers"]
    if scope and not scope.changed and not scope.also_changed:
        parts.append("as nothing differs")
    if result.is_rounding:
        parts.append("within rounding")
    if result.synthetic:
        parts.append("on synthetic inputs")
    if scope and scope.also_changed:
        parts.append(f"across a change in {' and '.join(scope.also_changed)}")
    if result.metric:
        parts.append(code(findings.describe_metric(result.metric)))
    return ", ".join(parts)


def _notes(report: Report) -> Iterator[str]:
    for entry in report.obsolete[:_MAX_NOTES]:
        yield f"- **The break that {code(entry.location)} accepts is gone.** Remove that entry."
    for notice in text.notices(report)[-_MAX_NOTES:]:
        yield f"- **note**: {_quote(notice, 600)}"


def _problems(models: Sequence[_Model]) -> Iterator[str]:
    """Models that fail alike are told of once."""
    alike = dict[tuple[str, ...], list[str]]()
    for model in models:
        result = model.worst
        if result.is_problem or result.weak:
            alike.setdefault(tuple(_explain(result)), []).append(code(model.name))
    for lines, names in list(alike.items())[:_MAX_NOTES]:
        yield f"- {listing(names, _MAX_NAMES)}"
        yield from (f"  - {line}" for line in lines)
    if len(alike) > _MAX_NOTES:
        yield f"- index.html has {len(alike) - _MAX_NOTES} more causes."


def _explain(result: Result) -> Iterator[str]:
    changes = findings.list_changes(result)[2 if result.metric else 1 :]
    lines = [*findings.list_causes(result), *changes[:3], *findings.list_rows(result.effect, False)]
    lines.append(text.headline(result.quotable or result.message))
    if result.lapsed:
        lines.append(f"it was accepted at {result.lapsed.location} until {result.lapsed.until}")
    return (_quote(line, 400) for line in lines if line)


def _checked(model: _Model) -> Iterator[str]:
    result = model.after
    said = text.scope(result)
    said += (f"left out: {what}" for what in (result.scope.left_out if result.scope else ()))
    if result.verdict is Verdict.SKIPPED and result.message:
        said.append(text.headline(result.quotable or result.message))
    if result.waiver and result.waiver.reason:
        said.append(f"accepted: {result.waiver.reason}")
    if said:
        yield f"- {code(model.name)}: {_quote('; '.join(said), 1000)}"


def _quote(words: str, most: int) -> str:
    """Without this machine's folders, or crossload's own names for the two sides."""
    words = _SIDE.sub(lambda match: f"{match[1]} {_SIDES[match[2]]}", _FOLDERS.sub("", words))
    return code(text.shorten(words, most))
