"""Whether reference outputs can tell a right model from a wrong one."""

from collections.abc import Mapping

import numpy as np

from crossload.comparison.compare import Allowance, Comparison, OutputDiff, allowance, rule
from crossload.comparison.predictions import is_from_probes
from crossload.core.matrix import Tolerance
from crossload.core.tensors import CHUNK, Tensor

# An error of this share of an output's largest value is no rounding.
_MATERIAL = 1e-2
# A matrix with no more columns than this is taken for as many outputs, each with its own scale.
_MAX_COLUMNS = 16


def defect(reference: Mapping[str, Tensor]) -> str | None:
    """Why nothing can be checked against these outputs."""
    if not any(tensor.size for tensor in reference.values()):
        return "the reference outputs have no elements, so there is nothing to compare."
    for name, tensor in reference.items():
        floating = tensor.size and tensor.stored.kind in "fc"
        if floating and all(np.isnan(chunk).all() for chunk in tensor.chunks()):
            return f"the reference output {name} is only NaN, which any diverged model would match."
    return None


def unmeasurable(reference: Mapping[str, Tensor], tolerance: Tolerance) -> str | None:
    """Why a measure that was asked for would pass anything."""
    for name, tensor in reference.items():
        if is_from_probes(name):  # A batch of one row is not the user's choice.
            continue
        asked = rule(name, tensor, tolerance)
        if asked.cosine and tensor.size == 1:
            return f"{name} is a single value, of which `cosine` would compare only the sign."
        k = asked.top_k
        width = tensor.shape[-1] if tensor.shape else 1
        if k and k >= width:
            return (
                f"`top_k` is {k}, and a row of {name} has only {width}, so any model would match."
            )
    return None


def weakness(reference: Mapping[str, Tensor], tolerance: Tolerance) -> str | None:
    """Why a match would mean little. One telling output is enough to make it mean something.

    Where there are floats, only they count: labels are derived from them, and tell less.
    """
    filled = {
        name: tensor
        for name, tensor in reference.items()
        if tensor.size and not rule(name, tensor, tolerance).shape_only
    }
    if not filled:
        return "only shapes are compared"
    floats = {name: tensor for name, tensor in filled.items() if tensor.stored.kind in "fc"}
    found = []
    for name, tensor in (floats or filled).items():
        if not (why := _weakness(tensor, allowance(name, tensor, tolerance))):
            return None
        found.append(f"{name} is {why}")
    return f"in the reference, {'; '.join(found)}"


def faintness(
    comparison: Comparison, actual: Mapping[str, Tensor], tolerance: Tolerance
) -> str | None:
    """Why outputs that match may be wrong: they are so tiny that the default atol hides it."""
    for values in comparison.values:
        own = tolerance.of(values.name)
        is_default = own.atol is None and tolerance.atol is None and not values.rule.outside
        by_value = not values.agreements and not values.rule.shape_only
        if is_default and by_value and (found := _faint_error(values, actual[values.name])):
            scale, error = found
            return (
                f"{values.name} has values of at most {scale:.2g} that are off by up to "
                f"{error:.2g}, which the default atol lets pass"
            )
    return None


def _faint_error(values: OutputDiff, actual: Tensor) -> tuple[float, float] | None:
    """The scale and the error of the output, or of a column, where the one is near the other."""
    expected, allowed = values.expected, values.allowance
    if not allowed or not values.max_abs:
        return None
    share = max(_MATERIAL, 10 * allowed.rtol)
    is_table = len(expected.shape) == 2 and expected.shape[0] > 1
    width = expected.shape[1] if is_table and expected.shape[1] <= _MAX_COLUMNS else 1
    scales, errors = np.zeros(width), np.zeros(width)
    count = CHUNK // width * width
    for wanted, got in zip(expected.chunks(count), actual.chunks(count), strict=True):
        with np.errstate(all="ignore"):
            sizes = (
                np.nan_to_num(abs(x), posinf=0).reshape(-1, width) for x in (wanted, got - wanted)
            )
            scales, errors = map(np.maximum, (scales, errors), (size.max(axis=0) for size in sizes))
        if (share * scales >= values.max_abs).all():
            return None
    # Beside an exact zero, any rounding would count.
    faint = np.flatnonzero((errors > share * scales) & (scales > 0))
    return (float(scales[faint[0]]), float(errors[faint[0]])) if faint.size else None


def _weakness(tensor: Tensor, allowed: Allowance | None) -> str | None:
    # Rows are samples. The chunks hold whole rows, so that each can be held to the first.
    row = tensor.size // tensor.shape[0] if tensor.shape else 1
    row = row if row <= CHUNK and row < tensor.size else 1
    first = next(tensor.chunks(row))
    possible = ["constant"] if tensor.size > 1 else []
    if allowed:
        possible = ["within tolerance of zero", *possible, "saturated at 0 and 1"]
    for chunk in tensor.chunks(CHUNK // row * row):
        rows = chunk.reshape(-1, row)
        holds = {"constant": rows == first}
        if allowed:
            with np.errstate(all="ignore"):
                rows = rows.astype(np.promote_types(rows.dtype, np.float64))
                # NaN and infinities say nothing either way.
                special = ~np.isfinite(rows)
                zero = special | (abs(rows) <= allowed.at(abs(rows)))
                holds["within tolerance of zero"] = zero
                holds["constant"] = special | (abs(rows - first) <= allowed.at(abs(rows)))
                holds["saturated at 0 and 1"] = zero | (abs(rows - 1) <= allowed.at(1))
        if not (possible := [why for why in possible if holds[why].all()]):
            return None
    return possible[0]
