"""Tells rounding from change, by how far a model's outputs move when its weights barely do.

That movement is the floor. A row is a vector along the last axis, such as one token's logits.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from crossload.comparison import row_measures
from crossload.comparison.compare import Comparison, OutputDiff, rule
from crossload.core.matrix import Tolerance
from crossload.core.tensors import CHUNK, Array, Tensor

RUNS = 2
# How many times the floor an error may be.
FACTOR = 8
# A floor above this share of an output's largest value could hide a real change.
_MAX_FLOOR = 1e-3
# A floor is a small sample, and can be low by chance. It is raised towards that of the typical
# row or column, but by no more than this, since a quiet one may truly be quiet.
_MAX_RAISE = 16
# A column has a floor of its own if this many values were drawn for it.
_MIN_DRAWS = 8
# The largest value in a row of these is no decision.
_NO_CLASSES = re.compile("hidden|embed|pool|feature", re.IGNORECASE)


@dataclass(frozen=True)
class Rounding:
    # The error over the floor, at its worst. None where there is no floor to go by.
    ratio: float | None
    passes: bool
    # One sentence for the report, which quotes no value of a row.
    said: str


class _NoFloor(Exception):
    """The text says why, and follows an output's name."""


class _Sizes:
    """How large some differences are, by row and by column. They come a block of rows at a time."""

    def __init__(self, rows: int, width: int) -> None:
        self.row_rms = np.zeros(rows)
        self.row_max = np.zeros(rows)
        self.column_max = np.zeros(width)

    def add(self, rows: slice, distances: Sequence[Array]) -> None:
        squares = [np.einsum("ij,ij->i", one, one) / one.shape[1] for one in distances]
        self.row_rms[rows] = np.sqrt(np.mean(squares, axis=0))
        for one in distances:
            np.maximum(self.row_max[rows], one.max(axis=1), out=self.row_max[rows])
            np.maximum(self.column_max, one.max(axis=0), out=self.column_max)


def may_be_rounding(comparison: Comparison, tolerance: Tolerance) -> bool:
    """Whether it is worth running the model again, to find its floor."""
    if comparison.missing or comparison.extra or comparison.unlike:
        return False
    if comparison.marks or comparison.reordered:
        return False
    failing = _failing(comparison)
    return bool(failing) and all(_is_near(values, tolerance) for values in failing)


def weigh(
    comparison: Comparison,
    plain: Mapping[str, Tensor],
    nudged: Sequence[Mapping[str, Tensor]],
) -> Rounding:
    """Hold a comparison that `may_be_rounding` against one model's plain and nudged outputs."""
    failing = _failing(comparison)
    ratios = {}
    for values in failing:
        try:
            ratios[values.name] = _find_ratio(values, [plain, *nudged])
        except _NoFloor as why:
            return Rounding(
                None, False, f"rounding cannot be told from change: {values.name} {why}"
            )
    name = max(ratios, key=ratios.__getitem__)
    ratio = ratios[name]
    times = f"the error in {name} is {ratio:,.1f} times the model's own noise floor"
    if ratio > FACTOR:
        return Rounding(ratio, False, f"not rounding: {times}, and the limit is {FACTOR}")
    if changed := next((values.name for values in failing if _changes_a_class(values)), None):
        return Rounding(ratio, False, f"{times}, but a row of {changed} changes its class")
    return Rounding(ratio, True, f"rounding: {times}, within the limit of {FACTOR}")


def is_within(error: float, floor: float, scale: float) -> bool:
    """The same limits for a hidden layer, of which only the largest of each is known."""
    return error <= FACTOR * floor and 0 < floor <= _MAX_FLOOR * scale


def _failing(comparison: Comparison) -> list[OutputDiff]:
    return [values for values in comparison.values if not values.passes]


def _is_near(values: OutputDiff, tolerance: Tolerance) -> bool:
    given = rule(values.name, values.expected, tolerance)
    if {given.rtol, given.atol, given.top_k, given.cosine, given.outside} != {None}:
        return False
    if values.expected.stored.kind != "f" or not math.isfinite(values.atol_needed):
        return False
    least = (values.max_abs or 0) / (FACTOR * _MAX_FLOOR)
    return any((abs(c[np.isfinite(c)]) >= least).any() for c in values.expected.chunks())


def _find_ratio(values: OutputDiff, runs: Sequence[Mapping[str, Tensor]]) -> float:
    """The worst of each row's RMS error, and of each row's and column's largest, over its floor."""
    expected = values.expected
    own = [run[values.name] for run in runs if values.name in run]
    if len(own) < len(runs) or {(t.shape, t.dtype) for t in own} != {
        (expected.shape, expected.dtype)
    }:
        raise _NoFloor("changes its shape or dtype when the weights move")
    assert values.allowance
    width = _width(expected)
    count = expected.size // width
    error, floor = _Sizes(count, width), _Sizes(count, width)
    # What is within the tolerance needs no excuse.
    failed_rows, failed_columns = np.zeros(count, bool), np.zeros(width, bool)
    scale = 0.0
    with np.errstate(all="ignore"):
        for rows, (wanted, got, plain, *nudged) in _blocks([expected, values.actual, *own]):
            error.add(rows, [off := _distance(wanted, got)])
            floor.add(rows, moves := [_distance(plain, run) for run in nudged])
            outside = off > values.allowance.at(abs(wanted))
            failed_rows[rows] = outside.any(axis=1)
            failed_columns |= outside.any(axis=0)
            # What never moves, such as a mask, says nothing of the scale.
            scale = max(scale, abs(plain).max(where=sum(moves) > 0, initial=0))
        if not floor.row_max.any():
            raise _NoFloor("does not move when the weights do")
        if not floor.row_max.max() <= _MAX_FLOOR * scale < math.inf:
            raise _NoFloor("moves too far when the weights barely do")
        found = [
            (error.row_rms / _steadied(floor.row_rms))[failed_rows],
            (error.row_max / _steadied(floor.row_max))[failed_rows],
        ]
        if count * (len(runs) - 1) >= _MIN_DRAWS:
            found.append((error.column_max / _steadied(floor.column_max))[failed_columns])
    ratio = float(np.concatenate(found).max(initial=0))
    if not 0 < ratio < math.inf:
        raise _NoFloor("has values that cannot be measured")
    return ratio


def _steadied(floors: Array) -> Array:
    typical = np.median(floors[floors > 0]) if floors.any() else 0.0
    # Where it is zero, the moves were too small for the last place of the result.
    least = np.where(floors > 0, np.minimum(typical, _MAX_RAISE * floors), typical)
    raised: Array = np.maximum(floors, least)
    return raised


def _width(tensor: Tensor) -> int:
    return tensor.shape[-1] if len(tensor.shape) > 1 else 1


def _blocks(tensors: Sequence[Tensor]) -> Iterator[tuple[slice, list[Array]]]:
    width = _width(tensors[0])
    step = max(1, CHUNK // width)
    for number, chunks in enumerate(zip(*(t.chunks(step * width) for t in tensors), strict=True)):
        rows = slice(number * step, (number + 1) * step)
        yield rows, [chunk.astype(np.float64).reshape(-1, width) for chunk in chunks]


def _distance(one: Array, other: Array) -> Array:
    distance: Array = abs(one - other)
    if not np.isfinite(distance).all():
        distance[np.isnan(distance)] = np.inf
        distance[row_measures.identical(one, other)] = 0
    return distance


def _changes_a_class(values: OutputDiff) -> bool:
    """Whether a row has another top class, or a probability is on the other side of a half."""
    wanted, got = values.expected, values.actual
    if _NO_CLASSES.search(values.name):
        return False
    is_scores = len(wanted.shape) in (2, 3) and wanted.shape[-1] > 1
    pairs = (pair for _, pair in _blocks([wanted, got])) if is_scores else ()
    if any((a.argmax(axis=1) != b.argmax(axis=1)).any() for a, b in pairs):
        return True
    if any(((chunk < 0) | (chunk > 1)).any() for chunk in wanted.chunks()):
        return False
    chunks = zip(wanted.chunks(), got.chunks(), strict=True)
    return any(((a > 0.5) != (b > 0.5)).any() for a, b in chunks)
