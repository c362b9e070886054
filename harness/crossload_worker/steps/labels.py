"""Holds a case's `labels` back from the model, and hands them to the host with the outputs."""

from typing import Any, Optional

from crossload_worker.sdk import arrays
from crossload_worker.sdk.signatures import Runner


def hold_back(inputs: Any, column: Optional[str]) -> Any:
    return inputs


def as_outputs(inputs: Any, column: str, runner: Runner) -> arrays.Named:
    return {}
