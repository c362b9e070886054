"""Applies the entries under `known` to results."""

import re
from collections.abc import Sequence
from dataclasses import replace

from crossload.core.matrix import Matrix
from crossload.core.results import Result
from crossload.core.steps import Cell
from crossload.core.verdicts import Verdict
from crossload.core.waivers import Waiver
from crossload.util.globs import matches_any


def waive(result: Result, known: Sequence[Waiver]) -> Result:
    """A mismatch is waived only when each output that differs is covered by some entry."""
    if not (result.verdict.is_failure or result.verdict.is_error):
        return result
    entries = [e for e in known if e.covers(result.cell.id, result.verdict, result.message)]
    current = [entry for entry in entries if not entry.expired]
    covered = (outputs_covered(entry.message, result) for entry in current)
    uncovered = set(result.differences).difference(*covered)
    if current and not uncovered:
        return replace(result, waiver=current[0], lapsed=None, uncovered=())
    lapsed = next((entry for entry in entries if entry.expired), None)
    names = tuple(name for name in result.differences if name in uncovered) if current else ()
    return replace(result, waiver=None, lapsed=lapsed, uncovered=names)


def outputs_covered(message: str, result: Result) -> set[str]:
    """Find the outputs that an entry's message names, or else those whose difference holds it.

    A message that is about no output, such as `a stale hit`, is about the whole cell.
    """
    if not message:
        return set(result.differences)

    def is_named(name: str) -> bool:
        return bool(re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.])", message))

    named = set(filter(is_named, [*result.measures, *result.differences]))
    # `index of scores` does not name `scores`.
    named -= {name.partition(" of ")[2] for name in named}
    quoted = {name for name, said in result.differences.items() if message in said}
    return named or quoted or set(result.differences)


def find_obsolete(
    matrix: Matrix, planned: Sequence[Cell], results: Sequence[Result]
) -> list[Waiver]:
    """The entries whose cells all ran and matched. A run of only some of them proves nothing."""
    unlisted = [case for case in matrix.cases if not case.is_listed]
    matched = {result.cell.id for result in results if result.verdict is Verdict.MATCH}
    others = {cell.id for cell in planned} - matched
    return [
        entry
        for entry in matrix.known
        # A slowdown is only seen in a run that looks for one.
        if entry.verdict is not Verdict.SLOWDOWN
        if not any(matches_any(pattern, others) for pattern in entry.cells)
        if not any(case.could_have(pattern) for case in unlisted for pattern in entry.cells)
    ]
