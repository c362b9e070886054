"""One module for each framework, named after the module that it adapts.

Each has `owns(model)` and `infer(model, inputs)`. It may also have BASE (the class of its models),
`runner(model)`, `scramble(model, noise)`, `seed(value)` and `to_numpy(value)`, and what
placement.py asks for.
"""

import importlib
import os
import pkgutil
import random
import sys
from functools import partial
from types import ModuleType
from typing import Any, Callable, Iterator, List, Optional, Set, Tuple

import numpy as np

from crossload_worker import estimators, usage
from crossload_worker.recipes import RecipeError
from crossload_worker.signatures import Runner

_NAMES = [module.name for module in pkgutil.iter_modules([os.path.dirname(__file__)])]


def owner(model: Any) -> Any:
    """The adapter for a model, or None."""
    return next((adapter for adapter in in_use() if adapter.owns(model)), None)


def parts(model: Any, whole: Callable[[Any], bool] = lambda _: False) -> Iterator[Any]:
    """A model can be a framework's, or plain arrays, or a container or object that holds either."""
    seen: Set[int] = set()
    pending = [model]
    while pending:
        part = pending.pop()
        if id(part) in seen or isinstance(part, (type, ModuleType)):
            continue
        seen.add(id(part))
        if isinstance(part, (list, tuple, dict)):
            pending += reversed(list(part.values() if isinstance(part, dict) else part))
        elif hasattr(part, "__dict__") and not owner(part) and not whole(part):
            pending += reversed(list(vars(part).values()))
        yield part


def infer(model: Any, inputs: Any) -> Any:
    return _caller(model).infer(model, inputs)


def runner(model: Any) -> Runner:
    adapter = _caller(model)
    found: Runner = (
        adapter.runner(model) if hasattr(adapter, "runner") else Runner(partial(infer, model))
    )
    return found


def base_classes() -> Tuple[type, ...]:
    return tuple(_all("BASE"))


def seed(value: int) -> None:
    random.seed(value)
    np.random.seed(value)
    with usage.ahead():
        for set_seed in _all("seed"):
            set_seed(value)


def to_numpy(value: Any) -> Tuple[Any, Optional[str]]:
    """A framework's tensor as an array, with its dtype if numpy has none for it."""
    for convert in _all("to_numpy"):
        converted: Optional[Tuple[Any, Optional[str]]] = convert(value)
        if converted is not None:
            return converted
    return value, None


def _caller(model: Any) -> Any:
    adapter = owner(model) or (estimators if estimators.owns(model) else None)
    if adapter is None:
        kind = type(model).__name__
        raise RecipeError(
            f"crossload cannot run a {kind}: a recipe must define infer(model, inputs)."
        )
    return adapter


def _all(name: str) -> List[Any]:
    return [getattr(adapter, name) for adapter in in_use() if hasattr(adapter, name)]


def in_use() -> List[Any]:
    names = [f"{__name__}.{name}" for name in _NAMES if name in sys.modules]
    for name in names:
        if name not in sys.modules:
            with usage.ahead():
                importlib.import_module(name)
    return [sys.modules[name] for name in names]
