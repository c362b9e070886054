"""Any object, as joblib pickles it, compressed or not."""

from typing import Any

import joblib

FILE = "model.joblib"


def save(model: Any, path: str) -> None:
    joblib.dump(model, path)


def load(path: str) -> Any:
    return joblib.load(path)
