"""Tells which failures have one cause, from their messages."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from typing import TypeVar

from crossload.core.results import Result
from crossload.core.verdicts import Verdict
from crossload.reports.text import gist

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")
_VARYING = re.compile(r"(?<![\w.])/[^\s'\":,)]+|0x[0-9a-f]+|\d+(\.\d+)*(e[-+]?\d+)?")
# A dump of a member's settings, a shape or a list of its weights, and the object that lacks a part.
_PARTICULAR = re.compile(r"\{.*\}|\[[^][]*\]|\([\d, ]*\)|'\w+'(?= object)")
_DOTTED_NAME = re.compile(r"\b[A-Za-z_]\w*(?:\.\w+)*")
_KEPT = 100


def group(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def by_cause(results: Iterable[Result]) -> list[list[Result]]:
    """The problems of ordinary cases."""
    problems = (result for result in results if result.is_problem)
    return list(group(problems, lambda r: (cause_of(r), r.lapsed, r.control)).values())


def cause_of(result: Result) -> tuple[Verdict, str]:
    """Give one key to failures that differ only in paths, times, addresses and sizes."""
    if result.verdict is Verdict.ENV_ERROR:
        return result.verdict, result.message
    lines = gist(result.message) or [""]
    if result.verdict is Verdict.MISMATCH:  # Other figures are another fault.
        scope = f"{result.cell.case.name} {result.cell.format if result.cache else ''}"
        return result.verdict, f"{scope} {lines[0]} {result.max_abs or 0:.2g}"
    return result.verdict, _ends(_VARYING.sub("#", lines[0]), _VARYING.sub("#", lines[-1]))


class Anonymizer:
    """Takes a suite's names out of a message, so that what is left of it is its cause.

    Every name goes from every message, as one member wraps another, and as an operator's name can
    be a common word.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(map(_plain, names))
        self._causes: dict[tuple[str, str], str] = {}

    def cause(self, message: str, subject: str) -> str:
        if (message, subject) not in self._causes:
            lines = gist(message) or [""]
            first, last = (self._mask(line, _plain(subject)) for line in (lines[0], lines[-1]))
            self._causes[message, subject] = _ends(first, last)
        return self._causes[message, subject]

    def _mask(self, line: str, subject: str) -> str:
        def mask(match: re.Match[str]) -> str:
            name = match[0].rpartition(".")[2]
            # As BertConfig is of bert.
            is_kin = name[0].isupper() and len(subject) > 3 and _plain(name).startswith(subject)
            is_named = _plain(name) in self._names or (is_kin and not name.endswith("Error"))
            return "#" if is_named else match[0]

        return _VARYING.sub("#", _DOTTED_NAME.sub(mask, _PARTICULAR.sub("#", line)))


def by_members_cause(results: Sequence[Result]) -> list[list[Result]]:
    """The problems of a suite: its mismatches first, and then by how many cells they have.

    A mismatch names no cause. Those are taken for one whose members change in the same outputs,
    and first in the same reader.
    """
    members = {member for result in results if (member := result.cell.case.member)}
    anonymizer = Anonymizer(name for one in members for name in (one.name, one.subject))
    onsets: dict[Hashable, str] = {}

    def cause(result: Result) -> Hashable:
        case = result.cell.case
        assert case.member
        if result.verdict is Verdict.MISMATCH and result.differences:
            onset = onsets.setdefault((case, result.cell.direction), result.cell.reader.name)
            return onset, frozenset(_VARYING.sub("#", name) for name in result.differences)
        if result.verdict is Verdict.ENV_ERROR:
            return result.message
        return anonymizer.cause(result.message, case.member.subject)

    problems = (result for result in results if result.is_problem)
    groups = group(problems, lambda r: (r.verdict, cause(r), r.lapsed)).values()
    return sorted(groups, key=lambda alike: (alike[0].verdict is not Verdict.MISMATCH, -len(alike)))


@lru_cache(maxsize=2**14)
def _plain(name: str) -> str:
    """One spelling for the class MaxPooling2D and for its instance max_pooling2d_1."""
    return re.sub(r"_\d+$|[\W_]", "", name).lower()


def _ends(first: str, last: str) -> str:
    return f"{first[:_KEPT]} {last[-_KEPT:]}"
