"""Any object, pickled."""

import pickle
from typing import Any

from crossload_worker.sdk.hooks import (
    FormatHooks,
    Options,
)


def save(model: Any, path: str) -> None:
    with open(path, "wb") as file:
        pickle.dump(model, file)


def load(path: str, options: Options) -> Any:
    with open(path, "rb") as file:
        return pickle.load(file)


HOOKS = FormatHooks(load=load, save=save)
