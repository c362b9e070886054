"""CatBoost's own binary format."""

from typing import Any

import catboost

from crossload_worker.sdk.hooks import FormatHooks, Options


def save(model: Any, path: str) -> None:
    model.save_model(path)


def load(path: str, options: Options) -> Any:
    """The file does not name the class that saved it, but only a classifier's has classes."""
    is_classifier = len(catboost.CatBoost().load_model(path).classes_) > 0
    kind = catboost.CatBoostClassifier if is_classifier else catboost.CatBoostRegressor
    return kind().load_model(path)


HOOKS = FormatHooks(load=load, save=save)
