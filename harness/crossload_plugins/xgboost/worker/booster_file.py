"""An XGBoost booster in JSON or binary JSON. The name's ending decides."""

from functools import partial
from typing import Any, Dict, Optional

import xgboost

from crossload_plugins.xgboost.worker import adapter, wrappers
from crossload_worker.sdk.hooks import (
    FormatHooks,
    Options,
)
from crossload_worker.sdk.signatures import Runner


def save(model: Any, path: str) -> None:
    model.save_model(path)


def load(path: str, options: Options) -> Any:
    booster = xgboost.Booster(model_file=path)
    booster.file = path
    return booster


def save_wrapper(model: Any, path: str) -> Optional[Dict[str, Any]]:
    if adapter.owns(model):
        return None
    model.save_model(path)
    name = next(k.__name__ for k in type(model).__mro__ if k.__module__.startswith("xgboost."))
    categorical = bool(getattr(model, "enable_categorical", False))
    keywords = "enable_categorical=True" if categorical else ""
    usage = f"load it with xgboost.{name}({keywords}).load_model"
    return {"class": name, "categorical": categorical, "usage": usage}


def load_wrapper(path: str, saved: Options) -> Any:
    keywords = {"enable_categorical": True} if saved["categorical"] else {}
    wrapper = getattr(xgboost, saved["class"])(**keywords)
    wrapper.load_model(path)
    return wrapper


def runner(booster: Any, options: Options) -> Optional[Runner]:
    if not adapter.owns(booster):
        return None
    return adapter.runner(booster)._replace(further=partial(wrappers.further_calls, booster))


HOOKS = FormatHooks(
    load=load,
    save=save,
    runner=runner,
    needs_suffix=True,
    save_wrapper=save_wrapper,
    load_wrapper=load_wrapper,
)
