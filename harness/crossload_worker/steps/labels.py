"""Holds a case's `labels` back from the model, and hands them to the host with the outputs."""

import difflib
from typing import Any, Optional

import numpy as np

from crossload_worker.base import scope
from crossload_worker.sdk import arrays, tables
from crossload_worker.sdk.signatures import InputError, Runner

# The host knows these names too.
TRUTH = "crossload.truth"
CLASSES = "crossload.classes"


def hold_back(inputs: Any, column: Optional[str]) -> Any:
    if column is None:
        return inputs
    found = _find(inputs, column)
    if len(list(inputs)) == 1:
        raise InputError(f"the inputs hold only the labels, {column}, and nothing for the model.")
    if tables.is_frame(inputs):
        return inputs.drop([found], axis=1)
    return {name: values for name, values in inputs.items() if name != found}


def as_outputs(inputs: Any, column: str, runner: Runner) -> arrays.Named:
    """No classes at all mean that the model is known to be no classifier."""
    truth = _as_array(inputs[_find(inputs, column)])
    missing = int(np.sum(truth == "" if truth.dtype.kind == "U" else truth != truth))
    if missing:
        scope.leave_out(f"from the metric, the rows with no label: {missing}")
    named = {TRUTH: truth}
    if runner.classes:
        classes = runner.classes()
        classes = [] if classes is None else list(classes)
        if not any(map(np.ndim, classes)):  # A model of several targets has a list for each.
            named[CLASSES] = _as_array(classes)
    return {name: arrays.Array(v, marks={}, role=arrays.SPARE) for name, v in named.items()}


def _find(inputs: Any, column: str) -> Any:
    names = {str(name).strip(): name for name in inputs}
    names.update((str(name), name) for name in inputs)
    if column in names:
        return names[column]
    close = difflib.get_close_matches(column, list(names), 1, 0.5)
    hint = f"Did you mean `{close[0]}`?" if close else f"They have {scope.listing(names)}."
    raise InputError(f"`labels` names {column}, which the inputs do not have. {hint}")


def _as_array(column: Any) -> Any:
    """Numbers with NaN where a label is missing, or else text that is empty there."""
    values = np.asarray(column)
    if values.dtype.kind in "biuf":
        return np.array(values, order="C")
    flat = values.ravel().tolist()
    nulls = column.isnull().tolist() if hasattr(column, "isnull") else [v is None for v in flat]
    texts = ["" if is_null else _as_text(value) for value, is_null in zip(flat, nulls)]
    return np.array(texts, str).reshape(values.shape)


def _as_text(value: Any) -> str:
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()
