"""Compares named arrays: first the names, then each shape and dtype, then the values."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from crossload.comparison import row_measures
from crossload.comparison.row_measures import RowMeasure, identical
from crossload.core.matrix import Tolerance
from crossload.core.tensors import CHUNK, Array, Tensor
from crossload.core.tolerances import ACROSS_VERSIONS, BY_DTYPE

# The least and the greatest power of ten that errors are counted under.
POWERS = (-9, 2)
_SAMPLE = 20_000
# Far more than float32 can lose in a few roundings.
_MARGIN = 1 - 1e-5


@dataclass(frozen=True)
class Allowance:
    rtol: float
    atol: float

    def at(self, magnitude: Any) -> Any:
        return self.atol + self.rtol * magnitude


@dataclass(frozen=True)
class Worst:
    """The value that is furthest beyond what it is allowed."""

    index: tuple[int, ...]
    expected: Any
    actual: Any
    excess: float


@dataclass
class OutputDiff:
    """How the values of one output compare."""

    name: str
    expected: Tensor
    actual: Tensor
    # None where the dtype is exact.
    allowance: Allowance | None
    outside: int = 0
    worst: Worst | None = None
    # Over the pairs that are both finite.
    max_abs: float | None = None
    # The least that would pass, each with the other left as it is. Infinite if none would.
    atol_needed: float = 0.0
    rtol_needed: float = 0.0
    # What it is held to. Agreements, if there are any, count in place of single values.
    rule: Tolerance = field(default_factory=Tolerance)
    agreements: list[RowMeasure] = field(default_factory=list)
    # For floats: how many of a sample are out by each power of ten, and under None not at all.
    spread: Counter[int | None] = field(default_factory=Counter)

    @property
    def passes(self) -> bool:
        share = self.rule.outside or 0
        if self.agreements:
            return all(found.failed / found.rows <= share for found in self.agreements)
        return (
            self.rule.shape_only or not self.outside or self.outside / self.expected.size <= share
        )


@dataclass(frozen=True)
class Comparison:
    missing: list[str]
    extra: list[str]
    # Outputs with another shape or dtype, as expected and actual.
    unlike: dict[str, tuple[Tensor, Tensor]]
    values: list[OutputDiff]
    # How the index or another mark of an output differs, by the output's name and the mark's kind.
    # None where only one side has it.
    marks: dict[tuple[str, str], OutputDiff | None] = field(default_factory=dict)
    # The data frames whose columns are in another order, as expected and actual.
    reordered: dict[str, tuple[list[str], list[str]]] = field(default_factory=dict)

    @property
    def matches(self) -> bool:
        differs = (
            self.missing or self.extra or self.unlike or not all(v.passes for v in self.values)
        )
        is_relabelled = self.marks or self.reordered
        return not differs and not is_relabelled and any(v.expected.size for v in self.values)

    @property
    def spread(self) -> Counter[int | None]:
        return sum((values.spread for values in self.values), Counter[int | None]())

    @property
    def max_abs(self) -> float | None:
        found = [v.max_abs for v in self.values if v.max_abs is not None]
        return max(found) if found and math.isfinite(max(found)) else None


def allowance(name: str, tensor: Tensor, tolerance: Tolerance) -> Allowance | None:
    """The output's own setting, or else the case's, or else the default for its dtype."""
    if tensor.stored.kind not in "fc":
        return None
    rtol, atol = map(max, BY_DTYPE.get(tensor.dtype, ACROSS_VERSIONS), tolerance.floor)
    for layer in (tolerance, tolerance.of(name)):
        rtol = rtol if layer.rtol is None else layer.rtol
        atol = atol if layer.atol is None else layer.atol
    return Allowance(rtol, atol)


def rule(name: str, tensor: Tensor, tolerance: Tolerance) -> Tolerance:
    """The measures for one output. The case's ways to judge rows are for floats, not labels."""
    own = tolerance.of(name)
    outside = tolerance.outside if own.outside is None else own.outside
    has_own = own.shape_only or {own.rtol, own.atol, own.top_k, own.cosine} != {None}
    found = replace(own if has_own else tolerance, outside=outside)
    if not tensor.size or tensor.stored.kind not in ("iuf" if has_own else "f"):
        return replace(found, top_k=None, cosine=None)
    return found


def compare(
    expected: Mapping[str, Tensor], actual: Mapping[str, Tensor], tolerance: Tolerance
) -> Comparison:
    unlike = {}
    values = []
    for name, wanted in expected.items():
        if (got := actual.get(name)) is None:
            continue
        if (wanted.shape, wanted.dtype) != (got.shape, got.dtype):
            unlike[name] = wanted, got
        else:
            found = _values(name, wanted, got, allowance(name, wanted, tolerance))
            found.rule = rule(name, wanted, tolerance)
            if found.rule.top_k:
                found.agreements.append(row_measures.top_k(wanted, got, found.rule.top_k))
            if found.rule.cosine:
                found.agreements.append(row_measures.cosine(wanted, got, found.rule.cosine))
            values.append(found)
    missing = [name for name in expected if name not in actual]
    extra = [name for name in actual if name not in expected]
    pairs = {v.name: (v.expected, actual[v.name]) for v in values if not v.rule.shape_only}
    return Comparison(
        missing, extra, unlike, values, _marks(pairs), _find_reordered(expected, actual)
    )


def _marks(pairs: Mapping[str, tuple[Tensor, Tensor]]) -> dict[tuple[str, str], OutputDiff | None]:
    found: dict[tuple[str, str], OutputDiff | None] = {}
    # A frame's columns share their index, which is compared once.
    seen = set[tuple[str, str]]()
    for name, (wanted, got) in pairs.items():
        if wanted.marks is None or got.marks is None:
            continue
        for kind in sorted({*wanted.marks, *got.marks}):
            key = (wanted.frame or name if kind == "index" else name), kind
            if key in seen:
                continue
            seen.add(key)
            one, other = wanted.marks.get(kind), got.marks.get(kind)
            if not one or not other or (one.shape, one.dtype) != (other.shape, other.dtype):
                found[key] = None
            elif not (values := _values(name, one, other, None)).passes:
                found[key] = values
    return found


def _find_reordered(
    expected: Mapping[str, Tensor], actual: Mapping[str, Tensor]
) -> dict[str, tuple[list[str], list[str]]]:
    shared = {n: t.frame for n, t in expected.items() if n in actual and actual[n].frame == t.frame}
    frames: dict[str, tuple[list[str], list[str]]] = {}
    for place, side in enumerate((expected, actual)):
        for name in side:
            if frame := shared.get(name):
                frames.setdefault(frame, ([], []))[place].append(name)
    return {frame: orders for frame, orders in frames.items() if orders[0] != orders[1]}


def _values(name: str, expected: Tensor, actual: Tensor, allowed: Allowance | None) -> OutputDiff:
    found = OutputDiff(name, expected, actual, allowed)
    if expected.stored.kind in "biufc" and expected.size:
        found.max_abs = 0.0
    # Strings can be wide.
    count = max(1, CHUNK * 16 // max(16, expected.stored.itemsize, actual.stored.itemsize))
    stride = expected.size // _SAMPLE + 1
    pairs = zip(expected.chunks(count), actual.chunks(count), strict=True)
    # Arrays that are made anew for each chunk cost more in page faults than in arithmetic.
    samples = []
    work = np.empty((2, min(count, expected.size)), np.float32)
    for number, (wanted, got) in enumerate(pairs):
        if allowed:
            samples.append((wanted[::stride].copy(), got[::stride].copy()))
        # Where a chunk differs at all, it mostly does so from its start.
        if wanted[0] == got[0] and (wanted == got).all():
            continue
        with np.errstate(all="ignore"):
            if allowed and (error := _error_if_within(wanted, got, allowed, work)) is not None:
                found.max_abs = max(found.max_abs or 0.0, error)
                continue
            if allowed:
                excess = _float_excess(wanted, got, allowed, found)
            else:
                excess = _exact_excess(wanted, got, found)
        found.outside += int(np.count_nonzero(excess > 0))
        at = int(excess.argmax())
        if excess[at] > (found.worst.excess if found.worst else 0):
            index = tuple(map(int, np.unravel_index(number * count + at, expected.shape)))
            found.worst = Worst(index, wanted[at], got[at], excess[at])
    if samples:
        wanted, got = map(np.concatenate, zip(*samples, strict=True))
        _sample(wanted, got, found.spread)
    return found


def _sample(wanted: Array, got: Array, spread: Counter[int | None]) -> None:
    differing = ~identical(wanted, got)
    spread[None] += int(wanted.size - differing.sum())
    if differing.any():
        with np.errstate(all="ignore"):
            powers = np.floor(np.log10(np.abs(got[differing] - wanted[differing].astype(complex))))
        spread.update(np.nan_to_num(powers, nan=POWERS[-1]).clip(*POWERS).astype(int).tolist())


def _error_if_within(wanted: Array, got: Array, allowed: Allowance, work: Array) -> float | None:
    """The largest error, where float32's own arithmetic shows that all pass. Else None."""
    # Beyond these, float32 cannot hold rtol closely enough.
    if wanted.dtype != np.float32 or not (allowed.rtol == 0 or 1e-30 < allowed.rtol < 1e30):
        return None
    error, limit = work[:, : wanted.size]
    np.subtract(got, wanted, out=error)
    at = np.abs(error, out=error).argmax()  # That of a NaN, if there is one.
    if not error[at] < allowed.atol * _MARGIN:
        np.abs(wanted, out=limit)
        limit *= allowed.rtol * _MARGIN
        limit += allowed.atol * _MARGIN
        if not (error < limit).all():
            return None
    return abs(float(got[at]) - float(wanted[at]))


def _float_excess(wanted: Array, got: Array, allowed: Allowance, found: OutputDiff) -> Array:
    """How far each value is beyond its allowance. In float64, where float32 cannot overflow."""
    wide = np.promote_types(wanted.dtype, np.float64)
    error = np.abs(np.subtract(got, wanted, dtype=wide))
    magnitude = np.abs(wanted.astype(wide, copy=False))
    excess: Array = error - allowed.at(magnitude)
    if not np.isfinite(excess).all():
        special = ~(np.isfinite(wanted) & np.isfinite(got))
        same = identical(wanted.real, got.real) & identical(wanted.imag, got.imag)
        # What is left as NaN is an overflow on both sides, which proves nothing.
        excess[special | np.isnan(excess)] = np.inf
        excess[same] = 0
        error[special] = magnitude[special] = 0
        if (special & ~same).any():
            found.atol_needed = found.rtol_needed = math.inf
    found.max_abs = max(found.max_abs or 0.0, float(error.max()))
    if (outside := (excess > 0) & (error > 0)).any():
        error, magnitude = error[outside], magnitude[outside]
        found.atol_needed = max(found.atol_needed, float((error - allowed.rtol * magnitude).max()))
        found.rtol_needed = max(
            found.rtol_needed, float(((error - allowed.atol) / magnitude).max())
        )
    return excess


def _exact_excess(wanted: Array, got: Array, found: OutputDiff) -> Array:
    if wanted.dtype.kind not in "biu":
        equal = identical(wanted, got) if wanted.dtype.kind in "Mm" else wanted == got
        return (~equal).astype(np.uint8)
    # Unsigned arithmetic wraps to the true distance, even between 64-bit extremes.
    high, low = np.maximum(wanted, got), np.minimum(wanted, got)
    distance: Array = high.astype(np.uint64) - low.astype(np.uint64)
    found.max_abs = max(found.max_abs or 0.0, float(distance.max()))
    return distance
