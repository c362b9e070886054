"""A LightGBM booster, as text."""

from typing import Any, Dict, List, Optional

import lightgbm
import numpy as np

from crossload_worker.sdk.hooks import (
    FormatHooks,
    Options,
)


def save(model: Any, path: str) -> None:
    model.save_model(path)


def load(path: str, options: Options) -> Any:
    return lightgbm.Booster(model_file=path)


class _Classifier:
    """What a service does with a classifier's booster, as LGBMClassifier cannot load one."""

    def __init__(self, booster: Any, classes: List[Any], dtype: str) -> None:
        self._Booster = booster
        self.classes_ = np.array(classes, dtype)

    def predict_proba(self, rows: Any) -> Any:
        found = self._Booster.predict(rows)
        return np.column_stack([1 - found, found]) if found.ndim == 1 else found

    def predict(self, rows: Any) -> Any:
        return self.classes_[self.predict_proba(rows).argmax(axis=1)]


def save_wrapper(model: Any, path: str) -> Optional[Dict[str, Any]]:
    if not hasattr(model, "booster_"):
        return None
    model.booster_.save_model(path)
    usage = "load it with lightgbm.Booster(model_file=...)"
    if not hasattr(model, "predict_proba"):
        return {"usage": usage}
    classes = model.classes_.tolist()
    which = repr(classes[1]) if len(classes) == 2 else f"each of {classes}"
    usage += f", whose predict gives the probability of {which}, and no labels"
    return {"classes": classes, "dtype": model.classes_.dtype.str, "usage": usage}


def load_wrapper(path: str, saved: Options) -> Any:
    booster = load(path, {})
    return _Classifier(booster, saved["classes"], saved["dtype"]) if "classes" in saved else booster


HOOKS = FormatHooks(load=load, save=save, save_wrapper=save_wrapper, load_wrapper=load_wrapper)
