"""Holds each side's predictions to the true values, and gives the team's metric."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from crossload.comparison import metrics
from crossload.comparison.predictions import Predictions, are_probabilities, find_predictions, load
from crossload.core.findings import Metric
from crossload.core.tensors import Array, Tensor
from crossload.util.printable import listing

# The spare outputs in which a worker hands these over.
TRUTH = "crossload.truth"
CLASSES = "crossload.classes"
_OF_NUMBERS = {"rmse": metrics.rmse, "mae": metrics.mae}
_BOOLEANS = {"true": "1", "false": "0"}


class LabelError(Exception):
    """The labels do not suit the model. Only the `details` may quote them."""

    def __init__(self, reason: str, details: str = "") -> None:
        super().__init__(f"{reason}.\n{details}".strip())
        self.reason = reason


def measure_metric(
    expected: Mapping[str, Tensor], actual: Mapping[str, Tensor], name: str | None
) -> Metric | None:
    """None without labels. Golden outputs have none of their own, and take the reader's."""
    shared = {**actual, **expected}
    if TRUTH not in shared:
        return None
    truth = np.atleast_1d(load(shared[TRUTH]))
    if not truth.size:
        raise LabelError("no row has a label")
    truth = truth.reshape(len(truth), -1)
    classes = list(map(str, load(shared[CLASSES]).ravel())) if CLASSES in shared else None
    sides = [find_predictions(outputs, len(truth)) for outputs in (expected, actual)]
    name = name or _choose_metric(truth, sides, classes)
    values: list[float | None] = []
    errors = []
    for side in sides:
        try:
            with np.errstate(all="ignore"):
                value = _score(name, truth, side, classes)
            values.append(value if math.isfinite(value) else None)
        except LabelError as error:
            values.append(None)
            errors.append(error)
    if len(errors) == len(sides):
        raise errors[-1]
    return Metric(name, *values)


def _choose_metric(truth: Array, sides: Sequence[Predictions], classes: list[str] | None) -> str:
    if len(classes or ()) > 1:
        return "accuracy"
    numbers = _as_numbers(truth)
    if numbers is None:
        return "accuracy"
    present = numbers[~np.isnan(numbers)]
    if (present != np.round(present)).any():
        return "rmse"
    if any(side.labels is not None for side in sides):
        return "accuracy"
    side = next((side for side in sides if side.scores is not None), None)
    if side is None or side.scores is None:
        return "accuracy"
    if side.scores.shape[1] > 1:
        return "accuracy" if truth.shape[1] == 1 or _is_one_hot(truth) else "rmse"
    if classes is not None:  # It could have named classes, and has none.
        return "rmse"
    is_logit = "logit" in side.scores_name and np.isin(present, (0, 1)).all()
    return "accuracy" if is_logit or are_probabilities(side.scores) else "rmse"


def _score(name: str, truth: Array, side: Predictions, recorded: list[str] | None) -> float:
    if side.labels is None and side.scores is None:
        raise LabelError(f"no output has a class or a score for each of the {len(truth)} labels")
    if name in _OF_NUMBERS:
        return _OF_NUMBERS[name](*_pair_numbers(name, truth, side))
    if _is_one_hot(truth):
        truth = truth.argmax(axis=1)[:, None]
    if truth.shape[1] > 1:
        raise LabelError(f"{name} takes one label for each row, and there are {truth.shape[1]}")
    texts = truth[:, 0].astype(str)
    known = texts != ("" if truth.dtype.kind == "U" else "nan")
    if not known.any():
        raise LabelError("no row has a label")
    classes = _find_classes(texts[known], side, recorded)
    places = _place_labels(texts[known], classes, by_number=side.labels is None)
    if name == "accuracy" and side.labels is not None:
        return metrics.accuracy(places, _place(side.labels[known].astype(str), classes))
    if side.scores is None or max(2, side.scores.shape[1]) != len(classes):
        raise LabelError(f"{name} needs a score for each class, and the outputs have none")
    return _from_scores(name, places, side.scores[known])


def _from_scores(name: str, places: Array, scores: Array) -> float:
    is_single, is_probability = scores.shape[1] == 1, are_probabilities(scores)
    if is_single:
        scores = np.hstack([1 - scores if is_probability else np.zeros_like(scores), scores])
    broken = np.isnan(scores).any(axis=1)
    if name == "accuracy":
        return metrics.accuracy(places, np.where(broken, -1, scores.argmax(axis=1)))
    if name == "auc" and len(np.unique(places)) < 2:
        raise LabelError("auc needs rows of two classes, and the labels hold only one")
    if broken.any():
        return math.nan
    if name == "auc" and not is_probability and scores.shape[1] == 2:
        # Large logits would tie as probabilities.
        return metrics.auc(places, scores.astype(np.float64) - scores[:, :1])
    if not is_probability:
        powers = np.exp(scores.astype(np.float64) - scores.max(axis=1, keepdims=True))
        scores = powers / powers.sum(axis=1, keepdims=True)
    return metrics.auc(places, scores) if name == "auc" else metrics.log_loss(places, scores)


def _pair_numbers(name: str, truth: Array, side: Predictions) -> tuple[Array, Array]:
    numbers = _as_numbers(truth)
    if numbers is None:
        raise LabelError(f"{name} needs numbers, and the labels are text")
    known = ~np.isnan(numbers).any(axis=1)
    if not known.any():
        raise LabelError("no row has a label")
    for given in (None if side.labels is None else _as_numbers(side.labels), side.scores):
        if given is not None and given.size == numbers.size:
            return numbers[known], given.reshape(numbers.shape)[known].astype(np.float64)
    raise LabelError(f"{name} needs an output with a number for each label, and there is none")


def _find_classes(texts: Array, side: Predictions, recorded: list[str] | None) -> Sequence[str]:
    """In the order of the scores. Without the model's word, they are told from its outputs."""
    if side.classes:
        return side.classes
    if recorded and len(recorded) > 1:
        return recorded
    count = 0 if side.scores is None else max(2, side.scores.shape[1])
    numbered = list(map(str, range(count)))
    if side.labels is None:
        return numbered
    given = {_spell(text) for text in np.unique(side.labels.astype(str))}
    if given <= set(numbered) and side.scores is not None:
        scores = side.scores
        top = scores.argmax(axis=1) if scores.shape[1] > 1 else None
        if top is None or np.mean(_place(side.labels.astype(str), numbered) == top) > 0.5:
            return numbered
    labels = {_spell(text) for text in np.unique(texts)}
    # A class that no row is given may still be one of the model's, if it is of their kind.
    kinds = set(map(_is_number, given))
    seen = given if len(given) == count else given | {t for t in labels if _is_number(t) in kinds}
    return sorted(seen, key=lambda text: (float(text) if _is_number(text) else 0, text))


def _place_labels(texts: Array, classes: Sequence[str], by_number: bool) -> Array:
    """A model that gives only scores may have its named classes called by their numbers."""
    places = _place(texts, classes)
    if by_number and (places < 0).all() and not any(map(_is_number, classes)):
        places = _place(texts, list(map(str, range(len(classes)))))
    if (places < 0).any():
        lacking = [repr(text[:40]) for text in np.unique(texts[places < 0]).tolist()]
        advice = "Correct the labels, or for a regression set `metric` to rmse or mae."
        raise LabelError(
            f"the labels hold classes that the model lacks, in {(places < 0).sum()} of "
            f"{len(texts)} rows",
            f"They are {listing(lacking)}, and the model has "
            f"{listing([repr(str(one)) for one in classes], 10)}.\n{advice}",
        )
    return places


def _place(texts: Array, classes: Sequence[str]) -> Array:
    """The place of each among the classes, or -1."""
    exact = {one: place for place, one in enumerate(classes)}
    loose = {_spell(one): place for one, place in exact.items()}
    distinct, where = np.unique(texts, return_inverse=True)
    found = [exact.get(text, loose.get(_spell(text), -1)) for text in distinct.tolist()]
    places: Array = np.array(found)[where]
    return places


def _spell(label: str) -> str:
    """One spelling for 1, 1.0 and True, and for a word in any case."""
    text = unicodedata.normalize("NFC", label).strip().casefold()
    with suppress(ValueError):
        return str(int(text))
    with suppress(ValueError):
        return str(int(float(text)) if float(text).is_integer() else float(text))
    return _BOOLEANS.get(text, text)


def _is_number(text: str) -> bool:
    with suppress(ValueError):
        return math.isfinite(float(text))
    return False


def _as_numbers(values: Array) -> Array | None:
    if values.dtype.kind in "biuf":
        return values.astype(np.float64)
    with suppress(ValueError):
        numbers = [float(_spell(text) or "nan") for text in values.astype(str).ravel().tolist()]
        return np.reshape(numbers, values.shape)
    return None


def _is_one_hot(truth: Array) -> bool:
    if truth.shape[1] == 1 or truth.dtype.kind not in "biuf":
        return False
    return bool(np.isin(truth, (0, 1)).all() and (truth.sum(axis=1) == 1).all())
