"""summary.md, for a pull request: which versions each model can move to."""

import re
from collections.abc import Iterable, Iterator, Sequence

from crossload.printable import printable
from crossload.reports import text
from crossload.results import Report, Result
from crossload.steps import Direction
from crossload.verdicts import Verdict

# GitHub takes 65,536 characters in a comment.
_MOST_CHARACTERS = 60_000
_MOST_CAUSES = 15
_MOST_NAMES = 30
_HEAD = (
    "model",
    "safe to upgrade to",
    "safe to roll back to",
    "also safe in",
    "not safe in",
    "no answer in",
)


def render(report: Report) -> str:
    models: dict[str, list[Result]] = {}
    for result in report.results:
        models.setdefault(result.cell.id.rpartition("/")[0], []).append(result)
    ordered = sorted(models.items(), key=lambda item: not any(r.is_problem for r in item[1]))
    rows = [[_code(name), *_columns(results)] for name, results in ordered]
    used = [column for column in range(len(_HEAD)) if any(row[column] for row in rows)]

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(cells[column] for column in used)} |"

    lines = [f"### crossload: {text.summary(report)}", "", *_problems(report)]
    lines += [line(_HEAD), line(["---"] * len(_HEAD))]
    size = sum(len(one) + 1 for one in lines)
    for number, row in enumerate(map(line, rows)):
        if (size := size + len(row) + 1) > _MOST_CHARACTERS:
            lines += ["", f"index.html has {len(rows) - number} more models."]
            break
        lines.append(row)
    return "\n".join(lines) + "\n"


def _problems(report: Report) -> Iterator[str]:
    causes = text.by_cause(report)
    for first, *others in causes[:_MOST_CAUSES]:
        more = f" and {len(others)} more" * bool(others)
        said = _code(text.headline(first.message))
        yield f"- **{first.verdict}** in {_code(first.cell.id)}{more}: {said}"
    for entry in report.obsolete[:_MOST_CAUSES]:
        yield f"- **obsolete waiver**: {_code(text.obsolete(entry))}"
    if causes or report.obsolete:
        yield ""


def _columns(results: Sequence[Result]) -> list[str]:
    # A control says nothing of a move, unless it fails.
    moves = [r for r in results if r.cell.actual != r.cell.control or not _is_safe(r)]
    directions = [[Direction.UPGRADE], [Direction.ROLLBACK], [Direction.CROSS, Direction.SAME]]
    safe = [[r for r in moves if _is_safe(r) and r.cell.direction in own] for own in directions]
    unsafe = [r for r in moves if r.verdict.is_failure]
    return list(
        map(
            _names,
            [*safe, unsafe, [r for r in moves if not _is_safe(r) and not r.verdict.is_failure]],
        )
    )


def _is_safe(result: Result) -> bool:
    """A weak match shows too little, and a known break is still a break."""
    return result.verdict is Verdict.MATCH and not result.weak


def _names(results: Sequence[Result]) -> str:
    more = [f"and {len(results) - _MOST_NAMES} more"] if results[_MOST_NAMES:] else []
    return ", ".join([*map(_name, results[:_MOST_NAMES]), *more])


def _name(result: Result) -> str:
    notes: Iterable[str] = [
        ""
        if _is_safe(result)
        else f"known {result.verdict}"
        if result.waiver
        else text.mark(result),
        "synthetic inputs" * (result.synthetic and result.verdict is Verdict.MATCH),
    ]
    said = ", ".join(filter(None, notes))
    return _code(result.cell.reader.name) + f" ({said})" * bool(said)


def _code(words: str) -> str:
    """In a code span, no markup, mention or link takes effect."""
    words = " ".join(printable(words).split()) or "-"
    fence = "`" * (1 + max(map(len, re.findall("`+", words)), default=0))
    return f"{fence} {words} {fence}" if "`" in words else f"`{words}`"
