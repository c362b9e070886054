"""The sentences that reports share."""

import re
import shlex
from collections.abc import Iterator, Sequence

from crossload.matrix import Known
from crossload.printable import printable
from crossload.results import CacheUse, Report, Result
from crossload.verdicts import Verdict

_NOISE = re.compile(r"\s*($|\[bt\]|Stack trace)")
_NOT_IMPORTED = re.compile(
    r"module '__main__'|No module named|Could not locate class|Unknown layer"
)
_VARYING = re.compile(r"(?<![\w.])/[^\s'\":,)]+|0x[0-9a-f]+|\d+(\.\d+)*(e[-+]?\d+)?")


def shorten(text: str, most: int) -> str:
    """Cut from the middle, as a framework's cause may come first or last."""
    return text if len(text) <= most else f"{text[: most // 2]} [...] {text[-most // 2 :]}"


def gist(message: str) -> list[str]:
    """A message's lines, without the blank ones and without native stack frames."""
    return [line for line in printable(message).splitlines() if not _NOISE.match(line)]


def headline(message: str) -> str:
    return shorten("; ".join(map(str.strip, gist(message))).replace(":; ", ": "), 400)


def cause(result: Result) -> tuple[Verdict, str]:
    """The same for failures that differ only in paths, times, addresses and sizes."""
    if result.verdict is Verdict.ENV_ERROR:
        return result.verdict, result.message
    lines = gist(result.message) or [""]
    if result.verdict is Verdict.MISMATCH:  # Other figures are another fault.
        scope = f"{result.cell.case.name} {result.cell.format if result.cache else ''}"
        return result.verdict, f"{scope} {lines[0]} {result.max_abs or 0:.2g}"
    first, last = (_VARYING.sub("#", line) for line in (lines[0], lines[-1]))
    return result.verdict, f"{first[:100]} {last[-100:]}"


def remarks(result: Result) -> list[str]:
    """What else a reader of a verdict should know."""
    found, worked = [], result.control is Verdict.MATCH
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
    if (
        result.verdict is Verdict.WRITE_ERROR
        and result.cell.case.model
        and " raised " in result.message
    ):
        found.append(
            f"the model does not run in {result.cell.writer.name}, so there is no reference"
        )
    if result.cell.case.model and _NOT_IMPORTED.search(result.message) and not worked:
        found.append("if that is your own code, give its file or folder with --code or `code:`")
    if result.synthetic and result.verdict in (
        Verdict.MATCH,
        Verdict.MISMATCH,
        Verdict.INFER_ERROR,
    ):
        found.append(
            "the inputs were synthetic; a sample of real ones would test more of the model"
        )
    if result.backend:
        found.append(f"it was run by {result.backend}")
    if on := result.device:
        found.append(
            f"it ran on {on['gpu']}: driver {on['driver']}, CUDA {on['cuda']}, cuDNN {on['cudnn']}"
        )
    found += _warnings(result.warnings)
    if result.lapsed:
        found.append(f"its waiver at {result.lapsed.place} expired on {result.lapsed.until}")
    return found


def saving(use: CacheUse) -> str:
    if use.saved is None:
        return "the warm run hit the cache" if use.hit else "the warm run compiled anew"
    amount = f"{use.saved:.2f} s" if use.saved >= 0.005 else "no time"
    cold, warm = use.cold[0].seconds, use.warm[0].seconds
    return f"the cache saved {amount}: {cold:.2f} s cold, {warm:.2f} s warm"


def _warnings(warnings: Sequence[str]) -> Iterator[str]:
    """scikit-learn says the same of each step of a pipeline, so near copies are only counted."""
    left = list(warnings)
    while left:
        first, words = left[0], set(left[0].split())
        alike = [other for other in left if len(words ^ set(other.split())) <= len(words) // 8]
        left = [other for other in left if other not in alike]
        more = f" (and {len(alike) - 1} more like it)" * (len(alike) > 1)
        yield f"warning: {shorten(first, 600)}{more}"


def rerun(report: Report, result: Result) -> str:
    return shlex.join([*report.rerun, result.cell.id])


def obsolete(entry: Known) -> str:
    return (
        f"{entry.place}: every cell of {', '.join(entry.cells)} now matches. "
        "Remove the entry from `known`."
    )
