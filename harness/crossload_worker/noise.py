"""Overwrites a model's weights before a load, so that a load that misses some cannot match."""

from functools import wraps
from types import ModuleType
from typing import Any, Callable, Set

import numpy as np

from crossload_worker import frameworks

_RANDOM = np.random.RandomState(0xC0DE)


def add_to_constructors(recipe: ModuleType, seed: int) -> None:
    """Patch the module, since a recipe's own load() calls these by name."""
    _RANDOM.seed([0xC0DE, seed])
    for name in ("skeleton", "build"):
        if callable(getattr(recipe, name, None)):
            setattr(recipe, name, _scrambling(getattr(recipe, name)))


def scramble(model: Any) -> None:
    _replace(model, like, set())


def perturb(model: Any, seed: int) -> None:
    """Other weights of about the same size, so that the outputs still say something."""
    random = np.random.RandomState(seed)

    def near(values: Any) -> Any:
        if values.dtype.kind != "f":
            return values
        return np.array(values * random.uniform(0.5, 1.5, values.shape), values.dtype)

    _replace(model, near, set())


def like(values: Any) -> Any:
    """Other values of the same shape and dtype."""
    if values.dtype.kind == "b":
        return np.array(~values)
    if values.dtype.kind in "iu":
        return np.array(values ^ 1, values.dtype)
    # Positive, as some of these are variances.
    return np.array(_RANDOM.uniform(0.25, 0.75, values.shape), values.dtype)


def _scrambling(construct: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(construct)
    def scrambled(*arguments: Any, **keywords: Any) -> Any:
        model = construct(*arguments, **keywords)
        scramble(model)
        return model

    return scrambled


def _replace(model: Any, new: Callable[[Any], Any], seen: Set[int]) -> None:
    """A model can be a framework's, or plain arrays, or a container or object that holds either."""
    if id(model) in seen or isinstance(model, (type, ModuleType)):
        return
    seen.add(id(model))
    framework = frameworks.owner(model)
    if hasattr(framework, "scramble"):
        framework.scramble(model, new)
    elif isinstance(model, np.ndarray):
        if model.dtype.kind in "biufc" and model.flags.writeable:
            model[...] = new(model)
    elif isinstance(model, (list, tuple, dict)):
        for item in list(model.values() if isinstance(model, dict) else model):
            _replace(item, new, seen)
    elif hasattr(model, "__dict__") and not framework:
        _replace(vars(model), new, seen)
