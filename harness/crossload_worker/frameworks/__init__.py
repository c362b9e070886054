"""One module for each framework, named after the module that it adapts."""

import importlib
import os
import pkgutil
import random
import sys
from typing import Any, Dict, List, Optional, Tuple

import numpy as np

from crossload_worker.recipes import RecipeError

_NAMES = [module.name for module in pkgutil.iter_modules([os.path.dirname(__file__)])]


def owner(model: Any) -> Any:
    """The adapter for a model, or None. Each has owns, infer, scramble, seed and to_numpy."""
    return next((adapter for adapter in _in_use() if adapter.owns(model)), None)


def infer(model: Any, inputs: Dict[str, Any]) -> Any:
    adapter = owner(model)
    if adapter is None:
        kind = type(model).__name__
        raise RecipeError(f"crossload cannot run a {kind}: define infer(model, inputs).")
    return adapter.infer(model, inputs)


def seed(value: int) -> None:
    random.seed(value)
    np.random.seed(value)
    for adapter in _in_use():
        adapter.seed(value)


def to_numpy(value: Any) -> Tuple[Any, Optional[str]]:
    """A framework's tensor as an array, with its dtype if numpy has none for it."""
    for adapter in _in_use():
        converted: Optional[Tuple[Any, Optional[str]]] = adapter.to_numpy(value)
        if converted is not None:
            return converted
    return value, None


def _in_use() -> List[Any]:
    names = [name for name in _NAMES if name in sys.modules]
    return [importlib.import_module(f"{__name__}.{name}") for name in names]
