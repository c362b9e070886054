"""The measures of a model's quality, as scikit-learn defines them. A class is a column's place."""

import numpy as np

from crossload.core.tensors import Array


def accuracy(truth: Array, predicted: Array) -> float:
    return float(np.mean(truth == predicted))


def auc(truth: Array, scores: Array) -> float:
    """Of several classes, the plain mean of each that occurs against the rest."""
    if scores.shape[1] == 2:
        return _binary_auc(truth == 1, scores[:, 1])
    return float(np.mean([_binary_auc(truth == one, scores[:, one]) for one in np.unique(truth)]))


def log_loss(truth: Array, probabilities: Array) -> float:
    least = np.finfo(probabilities.dtype).eps
    given = probabilities[np.arange(len(truth)), truth].clip(least, 1 - least)
    return float(-np.log(given.astype(np.float64)).mean())


def rmse(truth: Array, predicted: Array) -> float:
    """Of several targets, the mean of each one's."""
    return float(np.sqrt(np.square(truth - predicted).mean(axis=0)).mean())


def mae(truth: Array, predicted: Array) -> float:
    return float(np.abs(truth - predicted).mean())


def _binary_auc(is_positive: Array, scores: Array) -> float:
    """The share of pairs that are in the right order. A tie counts for half."""
    others = np.sort(scores[~is_positive])
    own = scores[is_positive]
    below = np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")
    return float(below.sum() / (2 * len(own) * len(others)))
