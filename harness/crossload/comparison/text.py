"""Says where two outputs of text part ways: both strings, and the first token that differs."""

import math
import os
from itertools import islice, zip_longest
from typing import Any

from crossload.core.tensors import Tensor

_MAX_CHARACTERS = 300


def quote_both(expected: Any, actual: Any, most: int = _MAX_CHARACTERS) -> tuple[str, str]:
    """Of long strings, the part in which they start to differ."""
    shared = len(os.path.commonprefix([expected, actual]))  # noqa: RUF071
    start = shared - most // 2 if shared >= most else 0
    lead = "..." if start else ""
    return lead + repr(expected[start : start + most]), lead + repr(actual[start : start + most])


def first_other_token(expected: Tensor, actual: Tensor, row: int) -> str | None:
    """None unless both sides noted their tokens."""
    if "tokens" not in expected.notes or "tokens" not in actual.notes:
        return None
    sides = ([token for token in _row(t.notes["tokens"], row) if token] for t in (expected, actual))
    for place, (wanted, got) in enumerate(zip_longest(*sides)):
        if wanted != got:
            said = f"token {place + 1} is the first to differ: {_show(wanted)}, then {_show(got)}"
            margins = [_margin(side, row, place) for side in (expected, actual)]
            if all(margins):
                said += f"; it led the next best by {margins[0]}, then by {margins[1]}"
            return said
    return "the tokens are the same, so it is their decoding that differs"


def _row(note: Tensor, row: int) -> list[Any]:
    if len(note.shape) != 2 or not note.size:
        return []
    found = next(islice(note.chunks(note.shape[1]), row, None), None)
    return [] if found is None else list(found.tolist())


def _margin(output: Tensor, row: int, place: int) -> str | None:
    margins = _row(output.notes["margins"], row) if "margins" in output.notes else []
    margin = margins[place] if place < len(margins) else None
    return f"{margin:.3g}" if isinstance(margin, float) and not math.isnan(margin) else None


def _show(token: str | None) -> str:
    return "the end" if token is None else repr(token[:80])
