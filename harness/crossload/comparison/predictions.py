"""Finds a model's answers among its outputs: the class that it chose, and its scores."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from crossload.core.tensors import Array, Tensor, without_resumed, without_spares

_LABELS = re.compile(r"(^|[._])(labels?|class(es)?)$", re.IGNORECASE)
_NOT_LABELS = re.compile(r"token|ids|mask|indices|text|sequence", re.IGNORECASE)
# The earlier a name is here, the nearer it is to what a service gives.
_PREFERRED = ("proba", "logit", "score", "predict")
_MAX_VALUES = 1 << 26


@dataclass(frozen=True)
class Predictions:
    # One for each row.
    labels: Array | None
    # A row for each row, even where that is one value.
    scores: Array | None
    scores_name: str = ""
    # Where the scores came as one output for each class.
    classes: Sequence[str] | None = None


def is_from_probes(name: str) -> bool:
    return name.startswith("probes")


def holds_labels(name: str, tensor: Tensor) -> bool:
    if not tensor.shape or tensor.size != tensor.shape[0] or "tokens" in tensor.notes:
        return False
    if tensor.stored.kind == "f":
        # A regressor's `labels` are beside nothing, and so have no name.
        return bool(_LABELS.search(name))
    return tensor.stored.kind in "biuSU" and not _NOT_LABELS.search(name)


def are_probabilities(scores: Array) -> bool:
    """Rows with a NaN have no say. The sums allow for 16 bits."""
    if (scores < 0).any() or (scores > 1 + 1e-6).any():
        return False
    return scores.shape[1] == 1 or not (abs(scores.sum(axis=1, dtype=float) - 1) > 0.01).any()


def load(tensor: Tensor) -> Array:
    chunks = list(tensor.chunks()) or [np.empty(0, tensor.stored)]
    return np.concatenate(chunks).reshape(tensor.shape)


def find_predictions(outputs: Mapping[str, Tensor], rows: int) -> Predictions:
    usable = {
        name: tensor
        for name, tensor in without_resumed(without_spares(outputs)).items()
        if tensor.shape[:1] == (rows,) and 0 < tensor.size <= _MAX_VALUES
        if sum(length > 1 for length in tensor.shape[1:]) <= 1
        if not tensor.is_incidental and not is_from_probes(name)
    }
    chosen = [name for name, tensor in usable.items() if holds_labels(name, tensor)]
    chosen.sort(key=lambda name: not _LABELS.search(name))
    labels = load(usable[chosen[0]]).ravel() if chosen else None
    floats = [name for name, t in usable.items() if t.stored.kind == "f" and name not in chosen]
    if not floats:
        return Predictions(labels, None)
    name = min(floats, key=lambda name: [word not in name.lower() for word in _PREFERRED])
    if "." in name:  # ONNX's ZipMap, or a data frame, has an output for each class.
        prefix = name.partition(".")[0] + "."
        group = [n for n in floats if n.startswith(prefix) and usable[n].size == rows]
        if len(group) > 1:
            scores = np.column_stack([load(usable[n]).ravel() for n in group])
            return Predictions(labels, scores, prefix, [n.removeprefix(prefix) for n in group])
    return Predictions(labels, load(usable[name]).reshape(rows, -1), name)
