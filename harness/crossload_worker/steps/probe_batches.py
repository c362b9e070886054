"""Probes that need to know nothing of a framework: odd texts, and other sizes and lengths."""

from typing import Any, Dict, Iterator, List, Optional, Sequence, Tuple

import numpy as np

from crossload_worker.sdk import batches, tables
from crossload_worker.sdk.signatures import Runner, short

PLAIN_TEXT = {"text": np.array(["A plain sentence."])}
# Each is short, since a language model gives a score for every word that it knows at each token.
_TEXTS = (
    "Привет, мир",
    "مرحبا שלום",
    "नमस्ते ไทย",
    "你好 한국어 ｶﾅ",
    "caf\u00e9 cafe\u0301 \u0130\u0131 Stra\u00dfe \ufb01n \uff21\u00b2",
    "ok \U0001f44d\U0001f3fd \u2764\ufe0f",
    "  two  spaces\tand a tab ",
    "no\u00a0break\u2009thin\u3000wide\u200bnone",
    "one\ntwo\r\nthree\u2028four",
    "\ufeffbell\x07 nul\x00 soft\u00adly \x1b.",
    "<b>It\u2019s</b> &amp; 3.14 , isn't it ?",
    " ",
    "",
)
# More than the 512 tokens at which most encoders stop, and a word too long for a vocabulary.
_LONG_TOKENS = 640
_LONG_TEXT = "w" * 120 + " it was a long day and the end is near" * (_LONG_TOKENS // 10 - 6)
# Beyond this, a longer input costs more than it is likely to tell.
_MAX_LENGTH = 256
Named = Tuple[str, Any]


def of_text(given: Any, runner: Runner) -> Iterator[Named]:
    """The first row, with other texts in each column that takes any text."""
    free = [name for name, seen in runner.known_texts().items() if seen is None]
    names = [n for n, v in given.items() if _is_text(v) and (runner.takes_text or n in free)]
    if not names:
        return
    for name, texts in (("probes-text", _TEXTS), ("probes-long-text", [_LONG_TEXT])):
        batch = batches.take(given, [0] * len(texts))
        for column in names:
            shape = (-1,) + (1,) * (batch[column].ndim - 1)
            values = np.broadcast_to(np.array(texts).reshape(shape), batch[column].shape)
            batch[column] = values.astype(object) if tables.is_frame(batch) else values.copy()
        yield name, batch


def estimate_bytes(name: str, outputs: Sequence[Any]) -> int:
    """What a batch's outputs will take, where that can be told from those of another."""
    per_token = (v[0, 0].nbytes for v in outputs if v.ndim > 2 and v.size)
    return _LONG_TOKENS * sum(per_token) if name == "probes-long-text" else 0


def of_sizes(given: Any, runner: Runner) -> Iterator[Named]:
    shapes = [wanted.shape for wanted in runner.signature or [] if wanted.shape]
    if shapes and all(shape[0] is not None for shape in shapes):
        return
    count = batches.count(given)
    if count != 1:
        yield "probes-one-row", batches.take(given, [0])
    odd = 5 if count == 3 else 3
    yield "probes-odd-batch", batches.take(given, [row % count for row in range(odd)])


def of_lengths(given: Any, runner: Runner) -> Iterator[Named]:
    if tables.is_frame(given):
        return
    axes = _free_axes(given, runner)
    sizes = [given[name].shape[axis] for name in axes for axis in axes[name]]
    if not sizes or not min(sizes):
        return
    is_fixed = any(i.shape and i.shape[0] is not None for i in runner.signature or [])
    row = given if is_fixed else batches.take(given, [0])
    if max(sizes) > 2:
        yield "probes-shorter", _resized(row, axes, 0.5)
    if max(sizes) <= _MAX_LENGTH:
        yield "probes-longer", _resized(row, axes, 1.5)


def has_token_ids(given: Any) -> bool:
    if tables.is_frame(given):
        return False
    return any(v.ndim == 2 and v.dtype.kind == "i" and v.itemsize >= 4 for v in given.values())


def _is_text(values: Any) -> bool:
    return values.dtype.kind in "UO" and any(isinstance(v, str) for v in np.ravel(values))


def _free_axes(given: Dict[str, Any], runner: Runner) -> Dict[str, List[int]]:
    declared = {short(wanted.name): wanted.shape for wanted in runner.signature or []}
    if len(declared) == len(given) == 1:
        declared = dict(zip(map(short, given), declared.values()))
    is_tokens = has_token_ids(given)

    def free(values: Any, shape: Optional[Sequence[Optional[int]]]) -> List[int]:
        if shape is None or len(shape) != values.ndim:
            return [1] if is_tokens and values.ndim == 2 and values.dtype.kind in "biu" else []
        found = [axis for axis in range(1, len(shape)) if shape[axis] is None]
        # An image's channels are often left open, and never free.
        return [axis for axis in found if values.ndim < 4 or values.shape[axis] > 4]

    return {name: free(values, declared.get(short(name))) for name, values in given.items()}


def _resized(row: Dict[str, Any], axes: Dict[str, List[int]], factor: float) -> Dict[str, Any]:
    resized = {}
    for name, original in row.items():
        values = original
        for axis in axes[name]:
            size = values.shape[axis]
            values = values.take(np.arange(int(size * factor) + 1) % size, axis)
        # A piece of a padded row may be all padding, for which no answer is defined.
        resized[name] = np.ones_like(values) if axes[name] and "mask" in name else values
    return resized
