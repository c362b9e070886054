"""Records what each layer of a model gives while it is called, and its weights.

It is done with hooks, so it works whoever calls the model. Each module is named after the one that
it needs imported. It may have `prepare(record)`, for what must be hooked before a model is loaded;
`attach(part, record)`; and `weights(part)`. The last two pass over a part that is not theirs.
"""

import importlib
import os
import sys
from collections import Counter
from contextlib import suppress
from functools import wraps
from typing import Any, Callable, Iterator

from crossload_worker import arrays, frameworks

# Takes a layer's name, and what it gave.
Record = Callable[[str, Any], None]
_NEEDS = ("mxnet", "onnxruntime", "sklearn", "tensorflow", "torch")
# Of a larger output, values are kept at even steps.
_MOST_VALUES = 1 << 20


class Capture:
    def __init__(self) -> None:
        self._layers: arrays.Named = {}
        self._calls: "Counter[str]" = Counter()
        for prepare in _each("prepare"):
            prepare(self._record)

    def attach(self, model: Any) -> None:
        # A model that is built here has been called in training.
        self._layers.clear()
        self._calls.clear()
        for part in _parts(model):
            for attach in _each("attach"):
                attach(part, self._record)

    def save(self, model: Any, folder: str) -> None:
        weights: arrays.Named = {}
        for part in _parts(model):
            for found in (weights_of(part) for weights_of in _each("weights")):
                for name, value in found.items():
                    with suppress(TypeError, ValueError):
                        weights.setdefault(name, arrays.convert(value, name))
        arrays.save(self._layers, os.path.join(folder, "layers"))
        arrays.save(weights, os.path.join(folder, "weights"))

    def _record(self, layer: str, result: Any) -> None:
        self._calls[layer] += 1
        for name, value in arrays.leaves(result):
            with suppress(TypeError, ValueError):  # A layer can also give what is no array.
                array = arrays.convert(value, name)
                step = -(-array.values.size // _MOST_VALUES)
                values = array.values.ravel()[::step].copy() if step > 1 else array.values
                self._layers[f"{layer}\t{self._calls[layer]}.{name}"] = array._replace(
                    values=values
                )


def after(function: Callable[..., Any], name: str, record: Record) -> Callable[..., Any]:
    """The function, but its results are recorded."""

    @wraps(function)
    def recorded(*arguments: Any, **keywords: Any) -> Any:
        result = function(*arguments, **keywords)
        record(name, result)
        return result

    return recorded


def _parts(model: Any) -> Iterator[Any]:
    """What is inside an estimator is reached through that, under its names."""
    return frameworks.parts(model, whole=lambda part: hasattr(part, "get_params"))


def _each(function: str) -> Iterator[Any]:
    modules = (importlib.import_module(f"{__name__}.{n}") for n in _NEEDS if n in sys.modules)
    return (getattr(module, function) for module in modules if hasattr(module, function))
