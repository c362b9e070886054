"""Any object, as joblib pickles it, compressed or not."""

from typing import Any

import joblib

from crossload_worker.sdk.hooks import (
    FormatHooks,
    Options,
)


def save(model: Any, path: str) -> None:
    joblib.dump(model, path)


def load(path: str, options: Options) -> Any:
    return joblib.load(path)


HOOKS = FormatHooks(load=load, save=save)
