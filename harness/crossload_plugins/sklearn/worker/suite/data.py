"""Small seeded data, in each form that some estimator takes."""

from typing import Any, Callable, Dict, Optional

import numpy as np

FEATURES = 5
# The rows before this one are trained on, and those after it are the inputs.
_TRAINING = 60
_INPUTS = 18
_WORDS = (
    "the rain wind cloud storm frost sun and bread salt butter flour oven soup "
    "of train road bridge ticket harbour wheel"
)


def _classes() -> Any:
    return np.arange(_TRAINING + _INPUTS) % 3


def _numbers() -> Any:
    """Three clusters, two of which touch.

    Each input lies within 1 of a training row, the usual radius.
    """
    random = np.random.RandomState(0)
    centres = np.array([[-3, 2, 1, 0, 0], [3, 0, -1, 0.5, 0], [1.5, -2, 0, -0.5, 0]])
    seen = centres[_classes()[:_TRAINING]] + random.normal(0, 0.8, (_TRAINING, FEATURES))
    seen -= seen.mean(axis=0)
    return np.vstack([seen, seen[:_INPUTS] + random.uniform(-0.4, 0.4, (_INPUTS, FEATURES))])


def _missing() -> Any:
    rows = _numbers()
    rows.flat[::7] = np.nan
    return rows


def _codes() -> Any:
    return np.digitize(_numbers(), [-0.5, 0.5])


def _mixed() -> Any:
    """Three columns of numbers with gaps, and two of categories' codes."""
    return np.hstack([_missing()[:, :3], _codes()[:, :2]])


def _texts() -> Any:
    random, words = np.random.RandomState(1), _WORDS.split()
    topics = [words[5 * label : 5 * label + 10] for label in _classes()]
    return np.array([" ".join(random.choice(topic, 8)).capitalize() for topic in topics])


def _kernel() -> Any:
    rows = _numbers()
    return rows.dot(rows[:_TRAINING].T)


def _amounts() -> Any:
    """Positive, for the losses that need it, and large enough to outlast a default penalty."""
    noise = np.random.RandomState(2).normal(0, 2, _TRAINING + _INPUTS)
    return np.abs(50 + _numbers().dot([6, -4, 5, 3, 0]) + noise)


ROWS: Dict[str, Callable[[], Any]] = {
    "numbers": _numbers,
    "positive": lambda: np.abs(_numbers()) + 0.1,
    "counts": lambda: np.round(2 * np.abs(_numbers())),
    "missing": _missing,
    "codes": _codes,
    "names": lambda: np.array(["low", "middle", "high"])[_codes()],
    "mixed": _mixed,
    "column": lambda: _numbers()[:, 0],
    "labels": lambda: np.array(["pear", "apple", "fig"])[_classes()],
    "kernel": _kernel,
    "images": lambda: np.random.RandomState(3).uniform(size=(_TRAINING + _INPUTS, 10, 20)),
    "texts": _texts,
    "word lists": _texts,
    "word counts": _texts,
}
TARGETS: Dict[str, Callable[[], Any]] = {
    "classes": _classes,
    "two classes": lambda: _classes() % 2,
    "some classes": lambda: np.where(np.arange(_TRAINING + _INPUTS) % 7 == 6, -1, _classes()),
    "several labels": lambda: (_numbers()[:, :3] > 0).astype("int64"),
    "amounts": _amounts,
    "several amounts": lambda: np.column_stack([_amounts(), 10 * _numbers()[:, 1:3]]),
}


def training(rows: str, target: Optional[str]) -> Any:
    """What `fit` is given."""
    given = as_given(rows, ROWS[rows]()[:_TRAINING])
    return (given, TARGETS[target]()[:_TRAINING]) if target else (given,)


def inputs(rows: str, target: Optional[str]) -> Dict[str, Any]:
    found = {"x": ROWS[rows]()[_TRAINING:]}
    return dict(found, y=TARGETS[target]()[_TRAINING:]) if target else found


def as_given(rows: str, stored: Any) -> Any:
    """Only arrays can be stored, and some estimators take lists."""
    if rows == "word lists":
        return [text.lower().split() for text in stored.tolist()]
    if rows == "word counts":
        lists = as_given("word lists", stored)
        return [{word: words.count(word) for word in words} for words in lists]
    return stored.tolist() if rows == "texts" else stored.copy()
