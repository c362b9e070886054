"""Moves the weights of one estimator. Those inside a pipeline or an ensemble come one by one."""

from typing import Any

import numpy as np

from crossload_worker.sdk.hooks import Move, Unsupported

# What is multiplied and added. Classes, categories and the edges of bins are compared instead.
_WEIGHTS = {
    *("coef_", "intercept_", "coefs_", "intercepts_"),
    *("dual_coef_", "_dual_coef_", "_intercept_", "support_vectors_", "X_fit_"),
    *("alpha_", "X_train_", "random_weights_", "random_offset_", "normalization_"),
    *("mean_", "center_", "scale_", "min_", "components_", "eigenvectors_", "cluster_centers_"),
    *("scalings_", "x_rotations_", "theta_", "feature_log_prob_"),
}


def nudge(model: Any, move: Move) -> Any:
    fitted = getattr(model, "__dict__", {})
    is_boosted = "_predictors" in fitted or isinstance(fitted.get("estimators_"), np.ndarray)
    if is_boosted or "tree_" in fitted:
        raise Unsupported("a tree's answers jump at its splits, so it has no noise floor")
    if any(kind.__module__.startswith("sklearn.") for kind in type(model).__mro__):
        for name in sorted(_WEIGHTS & fitted.keys()):
            fitted[name] = _moved(fitted[name], move)
    return model


def _moved(weights: Any, move: Move) -> Any:
    if isinstance(weights, list):
        return [_moved(layer, move) for layer in weights]
    if isinstance(weights, np.ndarray):
        # Its layout decides which kernel multiplies it.
        moved = np.empty_like(weights, subok=False)
        moved[...] = move(weights)
        return moved
    if hasattr(weights, "indptr"):
        weights.data = move(weights.data)
    return weights
