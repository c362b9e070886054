"""Adds to a result what it means for the team: its metric, and what a mismatch changed."""

from collections.abc import Mapping

from crossload.comparison.compare import Comparison
from crossload.core.results import Result
from crossload.core.steps import Outcomes
from crossload.core.tensors import Tensor


def add_effects(
    result: Result,
    comparison: Comparison,
    sides: tuple[Mapping[str, Tensor], Mapping[str, Tensor]],
    outcomes: Outcomes,
    show_rows: bool,
) -> Result:
    """`sides` are all of the expected and the actual outputs, the spare ones too."""
    return result
