"""Tells rounding from change, by how far a model's outputs move when its weights barely do.

That movement is the floor. Rows are along an output's first axis, and columns along its last.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crossload.comparison import row_measures
from crossload.comparison.compare import Comparison, OutputDiff, rule
from crossload.core.matrix import Tolerance
from crossload.core.tensors import CHUNK, Array, Tensor

RUNS = 3
# How many times the floor an error may be.
FACTOR = 8
# Chance evens out over a large output, so its RMS error as a whole has a lower limit.
_FACTOR_OF_WHOLE = 3.5
_LARGE = 1000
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
    """How large some differences are. They come as blocks of vectors along the last axis."""

    def __init__(self, tensor: Tensor) -> None:
        self._rows = tensor.shape[0] if tensor.shape else 1
        self.column_max = np.zeros(_width(tensor))
        self._squares, self._max = np.zeros((2, tensor.size // _width(tensor)))

    def add(self, place: slice, distances: Sequence[Array]) -> None:
        for one in distances:
            self._squares[place] += np.square(one).mean(axis=1) / len(distances)
            np.maximum(self._max[place], one.max(axis=1), out=self._max[place])
            np.maximum(self.column_max, one.max(axis=0), out=self.column_max)

    @property
    def rms(self) -> float:
        return math.sqrt(self._squares.mean())

    @property
    def row_rms(self) -> Array:
        found: Array = np.sqrt(self._squares.reshape(self._rows, -1).mean(axis=1))
        return found

    @property
    def row_max(self) -> Array:
        found: Array = self._max.reshape(self._rows, -1).max(axis=1)
        return found


class _Ratio(NamedTuple):
    """One measure of an output's error, over the same measure of its floor."""

    name: str
    times: float
    limit: float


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
    ratios: list[_Ratio] = []
    for values in failing:
        try:
            ratios += _find_ratios(values, [plain, *nudged])
        except _NoFloor as why:
            said = f"rounding cannot be told from change: {values.name} {why}"
            return Rounding(None, False, said)
    over = [ratio for ratio in ratios if ratio.times > ratio.limit]
    name, times, limit = max(over or ratios, key=lambda ratio: ratio.times)
    said = f"the error in {name} is {figure(times)} times the model's own noise floor"
    if over:
        return Rounding(times, False, f"not rounding: {said}, and the limit is {limit}")
    if changed := next((values.name for values in failing if _changes_a_class(values)), None):
        return Rounding(times, False, f"{said}, but a row of {changed} changes its class")
    return Rounding(times, True, f"rounding: {said}, within the limit of {limit}")


def is_within(error: float, floor: float, scale: float) -> bool:
    """The same limits for a hidden layer, of which only the largest of each is known."""
    return error <= FACTOR * floor and 0 < floor <= _MAX_FLOOR * scale


def figure(ratio: float) -> str:
    return f"{ratio:.1f}" if ratio < 100 else f"{ratio:,.0f}" if ratio < 1e6 else "over a million"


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


def _find_ratios(values: OutputDiff, runs: Sequence[Mapping[str, Tensor]]) -> Iterator[_Ratio]:
    """By row, so that one cannot hide among many, and by column, as each may have its scale."""
    name, expected = values.name, values.expected
    own = [run[name] for run in runs if name in run]
    kinds = {(tensor.shape, tensor.dtype) for tensor in own}
    if len(own) < len(runs) or kinds != {(expected.shape, expected.dtype)}:
        raise _NoFloor("changes its shape or dtype when the weights move")
    error, floor, outside = _measure(values, own)
    # What is within the tolerance needs no excuse.
    rows, columns = outside.row_max > 0, outside.column_max > 0
    with np.errstate(all="ignore"):
        found = [
            (error.row_rms / _steadied(floor.row_rms))[rows],
            (error.row_max / _steadied(floor.row_max))[rows],
        ]
        if expected.size // _width(expected) * (len(runs) - 1) >= _MIN_DRAWS:
            found.append((error.column_max / _steadied(floor.column_max))[columns])
    worst = float(np.concatenate(found).max(initial=0))
    if not 0 < worst < math.inf:
        raise _NoFloor("has values that cannot be measured")
    yield _Ratio(name, worst, FACTOR)
    if expected.size >= _LARGE:
        yield _Ratio(name, error.rms / floor.rms, _FACTOR_OF_WHOLE)


def _measure(values: OutputDiff, runs: Sequence[Tensor]) -> tuple[_Sizes, _Sizes, _Sizes]:
    """The errors, the floor, and those of the errors that are beyond the tolerance."""
    assert values.allowance
    error, floor, outside = (_Sizes(values.expected) for _ in range(3))
    scale = 0.0
    tensors = [values.expected, values.actual, *runs]
    with np.errstate(all="ignore"):
        for place, (wanted, got, plain, *nudged) in _blocks(tensors):
            error.add(place, [off := _distance(wanted, got)])
            outside.add(place, [np.where(off > values.allowance.at(abs(wanted)), off, 0)])
            floor.add(place, moves := [_distance(plain, run) for run in nudged])
            # What never moves, such as a mask, says nothing of the scale.
            scale = max(scale, abs(plain).max(where=sum(moves) > 0, initial=0))
    if not floor.rms:
        raise _NoFloor("does not move when the weights do")
    if not floor.column_max.max() <= _MAX_FLOOR * scale or not math.isfinite(floor.rms):
        raise _NoFloor("moves too far when the weights barely do")
    return error, floor, outside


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
        place = slice(number * step, (number + 1) * step)
        yield place, [chunk.astype(np.float64).reshape(-1, width) for chunk in chunks]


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
