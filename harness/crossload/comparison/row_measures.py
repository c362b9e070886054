"""Measures that judge a row as a whole, for outputs whose single values are bound to move."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from crossload.core.tensors import CHUNK, Array, Tensor


@dataclass
class RowMeasure:
    """How the rows of one output fare by one measure."""

    measure: str
    rows: int
    failed: int = 0
    # The first row that fails, or for the cosine the lowest.
    worst: tuple[int, ...] | None = None
    lowest: float | None = None


def top_k(expected: Tensor, actual: Tensor, k: int) -> RowMeasure:
    """Whether the k largest values along the last axis are in the same places, in any order."""
    outer = expected.shape[:-1]
    found = RowMeasure(f"top-{k} agreement", math.prod(outer))
    for start, wanted, got in _rows(expected, actual, found.rows):
        # A tie across the boundary can fall either way in the reference, and not in the reader.
        (above, within), (got_above, got_within) = (_rank(side, k) for side in (wanted, got))
        agree = ~((above & ~got_above) | (~within & got_within)).any(axis=1)
        agree &= ~(np.isnan(wanted) | np.isnan(got)).any(axis=1)
        failed = ~(agree | identical(wanted, got).all(axis=1))
        if failed.any() and found.worst is None:
            found.worst = _index(start + int(failed.argmax()), outer)
        found.failed += int(failed.sum())
    return found


def cosine(expected: Tensor, actual: Tensor, least: float) -> RowMeasure:
    """For each sample. One value has only a sign, so a column of them counts as one vector."""
    outer = expected.shape[:1] if math.prod(expected.shape[1:]) > 1 else ()
    found = RowMeasure(f"cosine similarity of at least {least}", math.prod(outer))
    for start, wanted, got in _rows(expected, actual, found.rows):
        with np.errstate(all="ignore"):
            similarity = np.nan_to_num((_unit(wanted) * _unit(got)).sum(axis=1), nan=0.0)
        similarity = similarity.clip(-1, 1)
        similarity[identical(wanted, got).all(axis=1)] = 1
        if found.lowest is None or similarity.min() < found.lowest:
            found.lowest = float(similarity.min())
            found.worst = _index(start + int(similarity.argmin()), outer)
        found.failed += int((similarity < least).sum())
    return found


def _rows(expected: Tensor, actual: Tensor, count: int) -> Iterator[tuple[int, Array, Array]]:
    width = expected.size // count
    step = max(1, CHUNK // width)
    pairs = zip(expected.chunks(step * width), actual.chunks(step * width), strict=True)
    for number, pair in enumerate(pairs):
        wanted, got = (side.astype(np.float64).reshape(-1, width) for side in pair)
        yield number * step, wanted, got


def _rank(rows: Array, k: int) -> tuple[Array, Array]:
    """Which values are surely among the k largest, and which may be."""
    below, last = np.partition(rows, (-k - 1, -k), axis=1)[:, [-k - 1, -k]].T
    return rows > below[:, None], rows >= last[:, None]


def _unit(rows: Array) -> Array:
    scaled: Array = rows / abs(rows).max(axis=1, keepdims=True)  # Their squares could overflow.
    scaled /= np.linalg.norm(scaled, axis=1, keepdims=True)
    return scaled


def identical(wanted: Array, got: Array) -> Array:
    same: Array = (wanted == got) | (np.isnan(wanted) & np.isnan(got))
    return same


def _index(row: int, shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(row, shape))) if shape else ()
