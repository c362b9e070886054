"""Runs the methods that a case names under `call`."""

import copy
import inspect
from typing import Any, Dict, List, Tuple

from crossload_worker.base import scope
from crossload_worker.sdk import adapters, results, tables
from crossload_worker.sdk.signatures import InputError, Runner


def runner(model: Any, names: List[str], usual: Runner) -> Runner:
    """`usual` is how the model would be run without them, and knows what it takes."""

    def call(inputs: Any) -> Dict[str, Any]:
        return {name: _call(model, name, usual, copy.deepcopy(inputs)) for name in names}

    def synthesize(random: Any) -> Any:
        try:
            return usual.synthetic(random)
        except InputError:
            return {}

    return usual._replace(
        call=call,
        prepare=lambda inputs: inputs,
        synthesize=synthesize,
        takes_text=usual.takes_text or not adapters.find_caller(model),
        further=None,
        spares=None,
    )


def _call(model: Any, name: str, usual: Runner, inputs: Any) -> Any:
    """A name such as `steps.0.transform` leads through keys, places and attributes."""
    *path, last = name.split(".")
    owner = model
    for part in path:
        owner = _member(owner, part)
    if path and adapters.find_caller(owner):
        usual = adapters.runner(owner)
    method = _member(owner, last)
    scope.called(name)
    if not callable(method):
        return results.simplify(method)
    if not len(inputs) or not _has_parameters(method):
        return results.simplify(method())
    arguments, keywords = (usual.arguments or _as_given)(usual.prepare_inputs(inputs))
    return results.simplify(method(*arguments, **keywords))


def _member(owner: Any, name: str) -> Any:
    if isinstance(owner, dict) and name in owner:
        return owner[name]
    if isinstance(owner, (list, tuple)) and name.isdigit():
        return owner[int(name)]
    return getattr(owner, name)


def _has_parameters(method: Any) -> bool:
    try:
        return bool(inspect.signature(method).parameters)
    except ValueError:  # A native method need not say.
        return True


def _as_given(inputs: Any) -> Tuple[List[Any], Dict[str, Any]]:
    if tables.is_frame(inputs):
        return [inputs], {}
    return [v.tolist() if v.dtype.kind == "U" else v for v in inputs.values()], {}
