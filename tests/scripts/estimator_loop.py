"""Pickles default estimators in one release of scikit-learn, and tries them in another.

It is `save FOLDER [CLASS ...]`, or `load FOLDER`, which prints each class's verdict as JSON.
"""

import json
import pickle
import sys
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import all_estimators

METHODS = (
    *("predict", "predict_proba", "predict_log_proba", "decision_function"),
    *("transform", "inverse_transform", "score_samples"),
)
ROWS = np.random.RandomState(7).uniform(0.1, 1, (40, 4))
AMOUNTS = ROWS @ [30, 10, 20, 5]
WORST_FIRST = ("load-error", "infer-error", "mismatch", "match")


def call(model, method):
    np.random.seed(0)
    given = model.transform(ROWS.copy()) if method == "inverse_transform" else ROWS.copy()
    answer = getattr(model, method)(given)
    return np.array(answer.toarray() if hasattr(answer, "toarray") else answer, float)


def targets(kind):
    if issubclass(kind, RegressorMixin):
        return [AMOUNTS]
    two, three = (AMOUNTS.argsort().argsort() * count // len(ROWS) for count in (2, 3))
    return [two, three] if hasattr(kind, "predict") else [three]


def save(folder, *names):
    folder.mkdir(exist_ok=True)
    for name, kind in all_estimators():
        for number, target in enumerate(targets(kind) if name in names or not names else []):
            with suppress(Exception):
                np.random.seed(0)
                model, answers = kind().fit(ROWS.copy(), target), {}
                for method in METHODS:
                    with suppress(Exception):
                        answers[method] = call(model, method)
                (folder / f"{name}.{number}.pkl").write_bytes(pickle.dumps(model))
                np.savez(folder / f"{name}.{number}.npz", **answers)


def judge(file):
    try:
        model = pickle.loads(file.read_bytes())
    except Exception:
        return "load-error"
    expected = np.load(file.with_suffix(".npz"))
    try:
        pairs = [(call(model, method), expected[method]) for method in expected]
    except Exception:
        return "infer-error"
    same = all(a.shape == b.shape and np.allclose(a, b, equal_nan=True) for a, b in pairs)
    return "match" if same else "mismatch"


def load(folder):
    verdicts = {}
    for file in folder.glob("*.pkl"):
        verdicts.setdefault(file.name.partition(".")[0], []).append(judge(file))
    return {name: min(found, key=WORST_FIRST.index) for name, found in verdicts.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    action, folder, *names = sys.argv[1:]
    print(json.dumps({"save": save, "load": load}[action](Path(folder), *names)))
