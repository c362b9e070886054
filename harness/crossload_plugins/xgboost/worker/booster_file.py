"""An XGBoost booster in JSON or binary JSON. The name's ending decides."""

from functools import partial
from typing import Any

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


def runner(booster: Any, options: Options) -> Runner:
    return adapter.runner(booster)._replace(further=partial(wrappers.further_calls, booster))


HOOKS = FormatHooks(load=load, save=save, runner=runner, needs_suffix=True)
