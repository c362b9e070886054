"""An XGBoost booster in JSON."""

from typing import Any

import xgboost

FILE = "model.json"
NEEDS_SUFFIX = True


def save(model: Any, path: str) -> None:
    model.save_model(path)


def load(path: str) -> Any:
    return xgboost.Booster(model_file=path)
