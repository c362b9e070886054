"""Measures how far one output moved, row by row, without holding it whole."""

from dataclasses import dataclass

import numpy as np

from crossload.comparison.predictions import are_probabilities
from crossload.comparison.row_measures import identical
from crossload.core.tensors import CHUNK, Array, Tensor

_NEIGHBOURS = 10
_MAX_ROWS = 1000
_MAX_VALUES = 1 << 21


@dataclass
class Movement:
    """A line is a run of values along the last axis, such as the scores of one token."""

    # For each row: its largest shift, or for what is not numbers how many of its values differ.
    by_row: Array
    # For each row, how many of its lines have their largest value elsewhere, or cross 0.5.
    flips: Array
    lines: int
    differing: int = 0
    # Over the pairs that are both finite.
    total: float = 0.0
    finite: int = 0
    largest: float = 0.0
    new_nans: int = 0
    new_infinities: int = 0
    now_finite: int = 0
    # That of the expected side.
    is_probability: bool = True

    @property
    def rows_changed(self) -> int:
        return int(np.count_nonzero(self.by_row))


def measure_movement(expected: Tensor, actual: Tensor) -> Movement:
    """They have one shape, and some values. Either both are numbers, or they are of one kind."""
    rows = expected.shape[0] if expected.shape else 1
    width = expected.shape[-1] if len(expected.shape) > 1 else 1
    found = Movement(np.zeros(rows), np.zeros(rows, np.int64), expected.size // width)
    step = max(1, CHUNK * 16 // max(16, expected.stored.itemsize, actual.stored.itemsize) // width)
    pairs = zip(expected.chunks(step * width), actual.chunks(step * width), strict=True)
    for number, pair in enumerate(pairs):
        wanted, got = (side.reshape(-1, width) for side in pair)
        places = (number * step + np.arange(len(wanted))) // (found.lines // rows)
        differs = wanted != got if wanted.dtype.kind in "SU" else ~identical(wanted, got)
        found.differing += int(np.count_nonzero(differs))
        if wanted.dtype.kind in "biufc":
            with np.errstate(all="ignore"):
                _add_numbers(found, wanted, got, differs, places)
        else:
            np.add.at(found.by_row, places, differs.sum(axis=1))
    return found


def _add_numbers(found: Movement, wanted: Array, got: Array, differs: Array, places: Array) -> None:
    error = np.abs(np.subtract(got, wanted, dtype=np.result_type(wanted, got, np.float64)))
    special = ~np.isfinite(error)
    if special.any():
        found.new_nans += int((np.isnan(got) & differs).sum())
        found.new_infinities += int((np.isinf(got) & differs).sum())
        found.now_finite += int((np.isfinite(got) & ~np.isfinite(wanted)).sum())
        error[special] = 0
    found.total += float(error.sum())
    found.finite += error.size - int(np.count_nonzero(special))
    found.largest = max(found.largest, float(error.max()))
    error[special & differs] = np.inf
    # Integers can differ by less than float64 holds.
    error[differs & (error == 0)] = 1
    np.maximum.at(found.by_row, places, error.max(axis=1))
    is_real = wanted.dtype.kind == got.dtype.kind == "f"
    found.is_probability = found.is_probability and is_real and are_probabilities(wanted)
    if is_real:
        np.add.at(found.flips, places, _decide(wanted) != _decide(got))


def _decide(lines: Array) -> Array:
    top = lines.argmax(axis=1) if lines.shape[1] > 1 else lines[:, 0] > 0.5
    return np.where(np.isnan(lines).any(axis=1), -1, top)


@dataclass(frozen=True)
class Neighbours:
    # How many rows were searched, how many neighbours each has, and how many it lost.
    rows: int
    each: int
    lost: Array


def count_lost_neighbours(expected: Tensor, actual: Tensor) -> Neighbours | None:
    """By cosine similarity, among the first rows. Both are matrices of one shape."""
    width = expected.shape[1]
    rows = min(expected.shape[0], _MAX_ROWS, _MAX_VALUES // width)
    if rows < 3:
        return None
    each = min(_NEIGHBOURS, (rows - 1) // 2)
    before, after = (
        _similarities(next(side.chunks(rows * width)).reshape(rows, width))
        for side in (expected, actual)
    )
    nearest = np.argpartition(before, -each, axis=1)[:, -each:]
    # One that ties with the last of the nearest, as a duplicate does, is not lost.
    least = np.partition(after, -each, axis=1)[:, [-each]] - 1e-9
    now = np.take_along_axis(after, nearest, axis=1)
    return Neighbours(rows, each, ((now < least) | (now < -1.5)).sum(axis=1))


def _similarities(vectors: Array) -> Array:
    """A vector with no direction is further than any."""
    with np.errstate(all="ignore"):
        units = vectors / np.linalg.norm(vectors.astype(np.float64), axis=1, keepdims=True)
        found: Array = np.nan_to_num(units @ units.T, nan=-2)
    np.fill_diagonal(found, -3)
    return found
