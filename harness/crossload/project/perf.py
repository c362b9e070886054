"""`--perf`: how long one inference takes, in the original and in what it was turned into."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from crossload.core.results import Result
from crossload.core.steps import steps_of
from crossload.core.tasks import Read
from crossload.core.verdicts import Verdict
from crossload.execution.scheduler import Reuse
from crossload.project.step_runner import StepRunner


@dataclass(frozen=True)
class Timing:
    result: Result
    # In seconds. None where it did not run.
    original: float | None
    converted: float | None


def measure(runner: StepRunner, results: Sequence[Result]) -> list[Timing]:
    """Reads each model again, with nothing running beside it."""
    others = (r for r in results if r.cell.actual != r.cell.control)
    wanted = [r for r in others if not r.cell.skip and not r.cell.cache]
    ran = [
        r.cell for r in wanted if r.verdict in (Verdict.MATCH, Verdict.MISMATCH, Verdict.SKIPPED)
    ]
    reads = steps_of(part for cell in ran for part in (cell.control, cell.actual))
    timed = {
        read: replace(read, address=f"{read.address}@timed", task=Read(timed=True))
        for read in reads
    }
    made = [step for cell in ran for step in cell.made]
    steps = dict.fromkeys(made, Reuse.LAST) | dict.fromkeys(timed.values(), Reuse.NONE)
    with runner.execute(steps, jobs=1) as outcomes:
        seconds: dict[object, float | None] = {
            read: outcomes[step].evidence.latency for read, step in timed.items()
        }
    return [
        Timing(
            r,
            seconds.get(r.cell.control and r.cell.control.source),
            seconds.get(r.cell.actual.source),
        )
        for r in wanted
    ]


def as_csv(timings: Sequence[Timing]) -> str:
    return table(
        ["cell", "verdict", "original_seconds", "converted_seconds"],
        ([t.result.cell.id, t.result.verdict, t.original, t.converted] for t in timings),
    )


def table(header: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> str:
    """A name starts with a letter, a digit or `_`, so no spreadsheet takes one for a formula."""
    text = io.StringIO()
    shown = ([f"{v:.4g}" if isinstance(v, float) else v for v in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows([header, *shown])
    return text.getvalue()
