"""The silent changes: where a model loads and runs, and gives other answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from crossload.core.steps import Direction
from crossload.core.verdicts import Verdict
from crossload.reports.atlas.frameworks import Framework
from crossload.reports.causes import group
from crossload.reports.records import Record
from crossload.reports.summary.page import code, table
from crossload.util.printable import listing

_MAX_OUTPUTS = 3


@dataclass(frozen=True)
class Change:
    subject: str
    # The last release that gave the writer's answers, and the first that gave others.
    before: str
    after: str
    # The cells in which it first shows.
    records: Sequence[Record]


def find_changes(framework: Framework) -> list[Change]:
    """One for each subject and boundary."""
    place = framework.releases.index
    journeys = group(
        (record for record in framework.records if record.writer != record.reader),
        lambda r: (r.case, r.format, r.writer, r.direction is Direction.ROLLBACK),
    )
    found: dict[tuple[str, str, str], list[Record]] = {}
    for (*_, is_rollback), records in journeys.items():
        records.sort(key=lambda record: place(record.reader), reverse=is_rollback)
        for before, record in _onsets(records):
            found.setdefault((record.subject, before, record.reader), []).append(record)
    changes = (Change(*boundary, records) for boundary, records in found.items())
    return sorted(changes, key=lambda c: (c.subject.casefold(), place(c.after), place(c.before)))


def _onsets(journey: Sequence[Record]) -> Iterator[tuple[str, Record]]:
    """Follow one saved model away from its writer. A change can come, go and come again."""
    last_right: str | None = journey[0].writer
    for record in journey:
        if record.verdict is Verdict.MATCH:
            last_right = record.reader
        elif record.is_silent and last_right:
            yield last_right, record
            last_right = None


def render_changes(frameworks: Sequence[Framework]) -> str:
    """As Markdown, with a table for each framework. It quotes no value of an input."""
    lines = ["# Silent changes"]
    for framework in frameworks:
        rows = [_row(framework, change) for change in find_changes(framework)]
        head = ["class", "between", "outputs", "largest error"]
        lines += ["", f"## {code(framework.name)}", ""]
        lines += table(head, rows) if rows else ["None was found."]
    return "\n".join(lines) + "\n"


def _row(framework: Framework, change: Change) -> list[str]:
    outputs = dict.fromkeys(name for record in change.records for name in record.outputs)
    error = max(record.max_abs or 0 for record in change.records)
    return [
        code(change.subject),
        code(f"{framework.label(change.before)} -> {framework.label(change.after)}"),
        listing(list(map(code, outputs)), _MAX_OUTPUTS),
        f"{error:.2g}" if error else "-",
    ]
