"""One module for each format, with `save(model, path)` and `load(path)`.

A format that holds only weights has `restore(skeleton, path)` in place of `load`.
"""

import importlib
from types import ModuleType
from typing import Any

from crossload_worker.recipes import required

CUSTOM = "custom"


def save(name: str, recipe: ModuleType, model: Any, path: str) -> None:
    if name == CUSTOM or _replaces(recipe, "save"):
        required(recipe, "save", "or its case must list built-in `formats:`")(model, path)
    else:
        _module(name).save(model, path)


def load(name: str, recipe: ModuleType, path: str) -> Any:
    if name == CUSTOM or _replaces(recipe, "load"):
        return required(recipe, "load", "or its case must list built-in `formats:`")(path)
    module = _module(name)
    if hasattr(module, "load"):
        return module.load(path)
    model = required(recipe, "skeleton", f"since {name} holds only weights")()
    module.restore(model, path)
    return model


def _replaces(recipe: ModuleType, half: str) -> bool:
    """A recipe can replace half of a built-in format. With both halves, it is `custom`."""
    return [name for name in ("save", "load") if hasattr(recipe, name)] == [half]


def _module(name: str) -> Any:
    return importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
