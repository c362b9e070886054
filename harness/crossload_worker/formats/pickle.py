"""Any object, pickled."""

import pickle
from typing import Any

FILE = "model.pkl"


def save(model: Any, path: str) -> None:
    with open(path, "wb") as file:
        pickle.dump(model, file)


def load(path: str) -> Any:
    with open(path, "rb") as file:
        return pickle.load(file)
