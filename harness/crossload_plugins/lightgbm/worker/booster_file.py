"""A LightGBM booster, as text."""

from typing import Any

import lightgbm

from crossload_worker.sdk.hooks import (
    FormatHooks,
    Options,
)


def save(model: Any, path: str) -> None:
    model.save_model(path)


def load(path: str, options: Options) -> Any:
    return lightgbm.Booster(model_file=path)


HOOKS = FormatHooks(load=load, save=save)
