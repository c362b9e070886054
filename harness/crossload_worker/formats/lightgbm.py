"""A LightGBM booster, as text."""

from typing import Any

import lightgbm

FILE = "model.txt"


def save(model: Any, path: str) -> None:
    model.save_model(path)


def load(path: str) -> Any:
    return lightgbm.Booster(model_file=path)
