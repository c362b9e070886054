"""A function that jax.export serialized."""

from functools import partial
from typing import Any, Dict

import jax
import jax.export

from crossload_worker.base import scope
from crossload_worker.sdk.hooks import FormatHooks, Options
from crossload_worker.sdk.signatures import Input, Runner, dimensions


def load(path: str, options: Options) -> Any:
    with open(path, "rb") as file:
        exported = jax.export.deserialize(bytearray(file.read()))
    # Otherwise JAX would narrow the arguments, and then refuse them.
    if any(value.dtype.name in ("float64", "int64") for value in exported.in_avals):
        jax.config.update("jax_enable_x64", True)
    return exported


def runner(exported: Any, options: Options) -> Runner:
    places = jax.tree_util.tree_unflatten(exported.in_tree, range(len(exported.in_avals)))
    paths = [path for path, _ in jax.tree_util.tree_flatten_with_path(places)[0]]
    signature = [
        Input(_name(path), dimensions(value.shape), value.dtype.name)
        for path, value in zip(paths, exported.in_avals)
    ]
    return Runner(partial(_infer, exported), signature)


def _name(path: Any) -> str:
    """An argument goes by its keyword, or as numpy.savez numbers it, and then by its keys."""
    first, *inner = [getattr(step, "key", getattr(step, "idx", step)) for step in path[1:]]
    return ".".join(map(str, [f"arr_{first}" if isinstance(first, int) else first, *inner]))


def _infer(exported: Any, inputs: Dict[str, Any]) -> Any:
    arguments, keywords = jax.tree_util.tree_unflatten(exported.in_tree, list(inputs.values()))
    return scope.call(exported, "call", *arguments, **keywords)


HOOKS = FormatHooks(load=load, runner=runner)
