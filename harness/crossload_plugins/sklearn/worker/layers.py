"""The steps of a scikit-learn pipeline, innermost first. Any other estimator is one step."""

from contextlib import suppress
from typing import Any, Dict, Iterator, Tuple

import numpy as np
from sklearn.base import BaseEstimator

from crossload_plugins.sklearn.worker import categories
from crossload_worker.sdk.hooks import (
    LayerHooks,
    Record,
)
from crossload_worker.sdk.layers import after

_METHODS = ("transform", "predict", "predict_proba", "decision_function")


def attach(part: Any, record: Record) -> None:
    for name, step in _steps(part):
        for method in (method for method in _METHODS if hasattr(step, method)):
            with suppress(AttributeError):  # In old releases, some are properties.
                setattr(step, method, after(getattr(step, method), name, record))


def weights(part: Any) -> Dict[str, Any]:
    found = {}
    for name, step in _steps(part):
        own = {k: v for k, v in vars(step).items() if k.endswith("_") and isinstance(v, np.ndarray)}
        trees = [inner.tree_ for inner in categories.parts(step) if hasattr(inner, "tree_")]
        if trees:
            for key in ("threshold", "value"):
                own[f"tree_.{key}"] = np.concatenate([getattr(tree, key).ravel() for tree in trees])
        found.update({f"{name}.{key}": value for key, value in own.items()})
    return found


def _steps(model: Any, name: str = "") -> Iterator[Tuple[str, Any]]:
    if not isinstance(model, BaseEstimator):
        return
    inner = (getattr(model, key, []) for key in ("steps", "transformers_", "transformer_list"))
    for entry in (entry for entries in inner for entry in entries):
        # As set_params() spells it.
        yield from _steps(entry[1], f"{name}__{entry[0]}" if name else entry[0])
    if not hasattr(model, "steps"):
        yield name or type(model).__name__, model


HOOKS = LayerHooks(weights=weights, attach=attach)
