"""An XGBoost booster in JSON or binary JSON. The name's ending decides."""

from typing import Any

import xgboost

from crossload_worker.base import scope
from crossload_worker.sdk.hooks import (
    FormatHooks,
    Options,
)


def save(model: Any, path: str) -> None:
    model.save_model(path)


def load(path: str, options: Options) -> Any:
    booster = xgboost.Booster(model_file=path)
    if booster.attr("scikit_learn") or booster.attr("best_iteration"):
        scope.leave_out("the scikit-learn wrapper and early stopping: the whole Booster ran")
    return booster


HOOKS = FormatHooks(load=load, save=save, needs_suffix=True)
