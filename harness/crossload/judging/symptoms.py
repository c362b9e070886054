"""Finds the `message` with which a waiver covers one failure on every run, and little else."""

import re
from collections.abc import Iterator

from crossload.core.results import Result
from crossload.judging.waivers import outputs_covered

_MAY_CHANGE = re.compile(
    r"""
      \S*[/\\\ufffd]\S* | \S*\*\*\*\S*  # a path, or a word that the report does not give as it was
    | \b0x[0-9a-f]+ | \b(?=[a-f]*\d)[0-9a-f-]{8,}\b | \btmp\w{6,}  # an address or a made-up name
    | \b\w+(?:::~?\w+)+\([^()]*\)  # the C++ function that raised
    | \d+(?:\.\d+)+\S* | \d{5,} | (?<=line\ )\d+  # a version, a measurement or a place in code
    """,
    re.VERBOSE | re.IGNORECASE,
)
_MIN_WORDS = 3


def find_symptoms(result: Result) -> list[str]:
    """A mismatch has one for each output that no entry covers yet."""
    if not result.differences:
        return [_steady_part(result.message)]
    found: list[str] = []
    covered = set[str]()
    for name in result.uncovered or result.differences:
        if name not in covered:
            found.append(_of_output(name, result))
            covered |= outputs_covered(found[-1], result)
    return found


def _steady_part(message: str) -> str:
    """The last phrase that will not change, as an error gives its context before its cause."""
    lines = [line.strip() for line in message.splitlines() if line.strip()]
    line = next((line for line in lines if not line.endswith(":")), lines[0] if lines else "")
    parts = [part.strip(" \t:;,.") for part in _MAY_CHANGE.split(line)]
    phrases = [part for part in parts if len(re.findall(r"[^\W\d]{2,}", part)) >= _MIN_WORDS]
    return phrases[-1] if phrases else max(parts, key=len)


def _of_output(name: str, result: Result) -> str:
    for text in map(str.strip, _ways_to_name(name, result)):
        covered = outputs_covered(text, result)
        # A shape's numbers can name outputs too, which must still fail if they come to differ.
        if text in result.message and name in covered and covered <= result.differences.keys():
            return text
    return ""


def _ways_to_name(name: str, result: Result) -> Iterator[str]:
    """The narrowest first. None holds a count or a value, which move with rounding."""
    said = result.differences[name].partition("\n")[0]
    if ": expected " in said or said.startswith(("missing output", "unexpected output")):
        yield said
    subject = said.rpartition(": ")[0]
    yield re.sub(r" \([\d, ]*\)$", "", subject)
    yield said.partition(": ")[0]
    yield name
    # A message lists only so many outputs.
    yield from re.findall(r"^and \d+ more outputs differ$", result.message, re.MULTILINE)
    yield "more outputs differ"
