"""Tells rounding from change, by how far a model's outputs move when its weights barely do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from crossload.comparison.compare import Comparison
from crossload.core.matrix import Tolerance
from crossload.core.tensors import Tensor

RUNS = 2


@dataclass(frozen=True)
class Rounding:
    # The error over the floor, at its worst.
    ratio: float
    passes: bool
    # One sentence for the report, which quotes no value of a row.
    said: str


def may_be_rounding(comparison: Comparison, tolerance: Tolerance) -> bool:
    """Whether it is worth running the model again, to find its floor."""
    return False


def weigh(
    comparison: Comparison,
    plain: Mapping[str, Tensor],
    nudged: Sequence[Mapping[str, Tensor]],
) -> Rounding:
    raise NotImplementedError
