"""An XGBoost booster in JSON."""

from typing import Any

import xgboost

from crossload_worker import scope

FILE = "model.json"
NEEDS_SUFFIX = True


def save(model: Any, path: str) -> None:
    model.save_model(path)


def load(path: str) -> Any:
    booster = xgboost.Booster(model_file=path)
    if booster.attr("scikit_learn") or booster.attr("best_iteration"):
        scope.leave_out("the scikit-learn wrapper and early stopping: the whole Booster ran")
    return booster
