"""The sentences that reports share."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from crossload.catalogue.registry import plugins
from crossload.core.results import CacheUse, Report, Result
from crossload.core.verdicts import Verdict
from crossload.core.waivers import Waiver
from crossload.reports import findings
from crossload.reports.costs import describe_costs
from crossload.reports.scopes import describe_scope
from crossload.util.printable import count_of, printable

_NOISE = re.compile(r"\s*($|\[bt\]|Stack trace)")
_MISSING_CODE = [pattern for plugin in plugins().values() for pattern in plugin.missing_code]
_NOT_IMPORTED = re.compile("|".join(["module '__main__'", "No module named", *_MISSING_CODE]))
_OWN_FOLDERS = [
    "crossload_worker",
    *(p.worker_package.replace(".", "/") for p in plugins().values()),
]
_FRAME = re.compile(r'^  File "(.+)", line (\d+),? in (.+)(?:\n    (\S.*))?', re.MULTILINE)
_PREFIX = re.compile(r".*/(site-packages|in/code|lib/python3\.\d+)/")
_MAX_FRAMES = 5
_MAX_CHANGES = 3
# Outside the model's own folder.
_NO_FILE = re.compile(r"FileNotFoundError(?!.*/in/model)")


def shorten(text: str, most: int) -> str:
    """Cut from the middle, as a framework's cause may come first or last."""
    return text if len(text) <= most else f"{text[: most // 2]} [...] {text[-most // 2 :]}"


def gist(message: str) -> list[str]:
    """A message's lines, without the blank ones and without native stack frames."""
    return [line for line in printable(message).splitlines() if not _NOISE.match(line)]


def headline(message: str) -> str:
    return shorten("; ".join(map(str.strip, gist(message))).replace(":; ", ": "), 400)


def lead(result: Result) -> list[str]:
    """What comes before a mismatch's message: what it costs, and in which rows."""
    return [*findings.list_changes(result), *findings.list_rows(result.effect)]


def brief(result: Result) -> str:
    """One line: the first of what changed, and then the message."""
    changes = headline("\n".join(findings.list_changes(result)[:_MAX_CHANGES]))
    return "; ".join(filter(None, [changes, headline(result.message)]))


def mark(result: Result) -> str:
    """What a grid says of a cell."""
    if result.waiver:
        return f"({result.verdict})"
    return "weak match" if result.weak else result.verdict


def summary(report: Report) -> str:
    counts = Counter("known" if result.waiver else mark(result) for result in report.results)
    parts = [f"{count} {name}" for name, count in counts.most_common()]
    if report.obsolete:
        parts.append(f"and {len(report.obsolete)} obsolete under `known`")
    if report.unanswered:
        parts.append("but no answer")
    line = f"{count_of(len(report.results), 'cell')}: {', '.join(parts)}"
    cached = sum(result.cached for result in report.results)
    return f"{line} ({cached} cached)" if cached else line


def remarks(result: Result) -> list[str]:
    """What else a reader of a verdict should know."""
    found = findings.list_causes(result)
    worked = result.control is Verdict.MATCH
    if result.control and result.cell.writer is not result.cell.reader:
        if result.control.is_failure:
            found.append(
                f"the control failed ({result.control}): the model never worked, "
                f"even in {result.cell.writer.name}"
            )
        elif worked and result.verdict.is_failure:
            found.append("the control matched")
    if result.verdict is Verdict.MISMATCH and result.cell.actual == result.cell.control:
        found.append(
            "the writer does not match itself: loading may restore only some weights (a skeleton "
            "is filled with noise first), or inference may not be deterministic"
        )
    if result.verdict is Verdict.WRITE_ERROR and result.cell.case.model and result.phase:
        found.append(
            f"the model does not run in {result.cell.writer.name}, so there is no reference"
        )
    if result.cell.case.model and _NOT_IMPORTED.search(result.message) and not worked:
        found.append("if that is your own code, give its file or folder with --code or `code:`")
    if _NO_FILE.search(result.message) and result.cell.case.code.scripts:
        found.append("a step sees only the data files that its case lists under `files:`")
    if result.synthetic and result.verdict in (
        Verdict.MATCH,
        Verdict.MISMATCH,
        Verdict.INFER_ERROR,
    ):
        found.append(
            "the inputs were synthetic; a sample of real ones would test more of the model"
        )
    found += describe_costs(result)
    if result.backend:
        found.append(f"it was run by {result.backend}")
    if on := result.device:
        found.append(
            f"it ran on {on['gpu']}: driver {on['driver']}, CUDA {on['cuda']}, cuDNN {on['cudnn']}"
        )
    if result.scope:
        found += (f"left out: {what}" for what in result.scope.left_out)
    found += _warnings(result.warnings)
    if result.uncovered:
        found.append(f"its waiver does not cover {shorten(', '.join(result.uncovered), 200)}")
    if result.lapsed:
        found.append(f"its waiver at {result.lapsed.location} expired on {result.lapsed.until}")
    return found


def scope(result: Result) -> list[str]:
    """One line, or none for a cell that did not run."""
    if not result.scope:
        return []
    # A mismatch leads with its metric.
    metric = (
        [findings.describe_metric(result.metric)] if result.metric and not result.effect else []
    )
    return ["; ".join([*metric, describe_scope(result.scope, result.coverage)])]


def notices(report: Report) -> list[str]:
    """What concerns the run as a whole."""
    return [*report.notes, *filter(None, [report.unanswered])]


def saving(use: CacheUse) -> str:
    if use.saved is None:
        return "the warm run hit the cache" if use.hit else "the warm run compiled anew"
    amount = f"{use.saved:.2f} s" if use.saved >= 0.005 else "no time"
    cold, warm = use.cold[0].seconds, use.warm[0].seconds
    return f"the cache saved {amount}: {cold:.2f} s cold, {warm:.2f} s warm"


def _warnings(warnings: Sequence[str]) -> Iterator[str]:
    """A pipeline can warn of the same for each of its steps, so near copies are only counted."""
    left = list(warnings)
    while left:
        first = left[0]
        words = set(left[0].split())
        alike = [other for other in left if len(words ^ set(other.split())) <= len(words) // 8]
        left = [other for other in left if other not in alike]
        more = f" (and {len(alike) - 1} more like it)" if len(alike) > 1 else ""
        yield f"warning: {shorten(first, 600)}{more}"


def differences(
    old: Mapping[str, str | None], new: Mapping[str, str | None]
) -> dict[str, tuple[str | None, str | None]]:
    """The packages that differ: those that both have first, and Python before those."""
    names = sorted({*old, *new}, key=lambda n: (n != "python", n not in old or n not in new, n))
    return {
        name: (old.get(name), new.get(name)) for name in names if old.get(name) != new.get(name)
    }


def frames(log: str) -> list[str]:
    """The last frames of the last traceback or crash in a log, without crossload's own."""
    _, crashed, dump = (log := printable(log)).rpartition("(most recent call first):")
    found = _FRAME.findall(dump if crashed else log.rpartition("(most recent call last):")[2])
    if crashed:
        found.reverse()
    lines = []
    for path, line, function, source in found:
        if not any(folder in path for folder in _OWN_FOLDERS):
            where = f"{_PREFIX.sub('', path)}:{line} in {function}"
            lines.append(f"{where}: {shorten(source, 120)}" if source else where)
    return lines[-_MAX_FRAMES:]


def next_step(report: Report, result: Result) -> str | None:
    if result.verdict is Verdict.MISMATCH and not result.cell.cache:
        return shlex.join(["crossload", "explain", *report.flags, result.cell.id])
    if (
        result.verdict.is_failure
        and result.verdict is not Verdict.SLOWDOWN
        and result.control is Verdict.MATCH
        and not result.cell.conversions
    ):
        return shlex.join(["crossload", "bisect", *report.flags, result.cell.id])
    return None


def rerun(report: Report, result: Result) -> str:
    return f"{_join(*report.rerun)} {shlex.quote(result.cell.id)}"


@cache
def _join(*words: str) -> str:
    return shlex.join(words)


def obsolete(entry: Waiver) -> str:
    return (
        f"{entry.location}: every cell of {', '.join(entry.cells)} now matches. "
        "Remove the entry from `known`."
    )
