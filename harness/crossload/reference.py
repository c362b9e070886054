"""Whether reference outputs can tell a right model from a wrong one."""

from collections.abc import Mapping

import numpy as np

from crossload.compare import Allowance, allowance, rule
from crossload.matrix import Tolerance
from crossload.tensors import CHUNK, Tensor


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
        asked = rule(name, tensor, tolerance)
        if asked.cosine and tensor.size == 1:
            return f"{name} is a single value, of which `cosine` would compare only the sign."
        k, width = asked.top_k, tensor.shape[-1] if tensor.shape else 1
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
