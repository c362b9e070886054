"""Records what each layer of a model gives, whoever calls it, and its weights."""

import os
import sys
from collections import Counter
from contextlib import suppress
from functools import wraps
from typing import Any, Callable, Iterator, List

from crossload_worker.base import plugins
from crossload_worker.sdk import adapters, arrays
from crossload_worker.sdk.hooks import LayerHooks, Record, load_hooks

# Of a larger output, values are kept at even steps.
_MAX_VALUES = 1 << 20


class Capture:
    def __init__(self) -> None:
        self._layers: arrays.Named = {}
        self._calls: "Counter[str]" = Counter()
        self.is_recording = True
        for hooks in _in_use():
            if hooks.prepare:
                hooks.prepare(self._record)

    def attach(self, model: Any) -> None:
        # A model that is built here has been called in training.
        self._layers.clear()
        self._calls.clear()
        for part in _parts(model):
            for hooks in _in_use():
                if hooks.attach:
                    hooks.attach(part, self._record)

    def save(self, model: Any, folder: str) -> None:
        weights: arrays.Named = {}
        for part in _parts(model):
            for hooks in _in_use():
                for name, value in hooks.weights(part).items():
                    with suppress(TypeError, ValueError):
                        weights.setdefault(name, arrays.convert(value, name))
        arrays.save(self._layers, os.path.join(folder, "layers"))
        arrays.save(weights, os.path.join(folder, "weights"))

    def _record(self, layer: str, result: Any) -> None:
        if not self.is_recording:
            return
        self._calls[layer] += 1
        for name, value in arrays.leaves(result):
            with suppress(TypeError, ValueError):  # A layer can also give what is no array.
                array = arrays.convert(value, name)
                step = -(-array.values.size // _MAX_VALUES)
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
    return adapters.parts(model, whole=lambda part: hasattr(part, "get_params"))


def _in_use() -> List[LayerHooks]:
    entries = (entry for entry in plugins.LAYERS if entry.framework in sys.modules)
    return [load_hooks(entry.module, LayerHooks) for entry in entries]
