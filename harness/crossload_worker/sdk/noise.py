"""Overwrites a model's weights before a load, so that a load that misses some cannot match."""

from functools import wraps
from types import ModuleType
from typing import Any, Callable

import numpy as np

from crossload_worker.base import scope
from crossload_worker.sdk import adapters
from crossload_worker.sdk.hooks import Unsupported

_RANDOM = np.random.RandomState(0xC0DE)


def add_to_constructors(recipe: ModuleType, seed: int) -> None:
    """Patch the module, since a recipe's own load() calls these by name."""
    _RANDOM.seed([0xC0DE, seed])
    for name in ("skeleton", "build"):
        if callable(getattr(recipe, name, None)):
            setattr(recipe, name, _scrambling(getattr(recipe, name)))


def scramble(model: Any) -> None:
    _replace(model, like)


def perturb(model: Any, seed: int) -> None:
    """Other weights of about the same size, so that the outputs still say something."""
    random = np.random.RandomState(seed)

    def near(values: Any) -> Any:
        if values.dtype.kind != "f":
            return values
        return np.array(values * random.uniform(0.5, 1.5, values.shape), values.dtype)

    _replace(model, near)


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


def _replace(model: Any, new: Callable[[Any], Any]) -> None:
    for part in adapters.parts(model):
        adapter = adapters.owner(part)
        if adapter:
            try:
                adapter.scramble(part, new)
            except Unsupported as why:
                scope.leave_out(f"the guard against a load that misses some weights: {why}")
        elif isinstance(part, np.ndarray) and part.dtype.kind in "biufc" and part.flags.writeable:
            part[...] = new(part)
