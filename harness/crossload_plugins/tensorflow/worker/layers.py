"""Keras's layers, innermost first. A SavedModel has only weights to show."""

import re
from typing import Any, Dict, Iterator, Tuple

import tensorflow as tf

from crossload_worker.sdk.hooks import (
    LayerHooks,
    Record,
)
from crossload_worker.sdk.layers import after


def attach(part: Any, record: Record) -> None:
    if isinstance(part, tf.keras.Model) and tf.executing_eagerly():
        # predict() would trace the layers, and a tensor in a trace has no values.
        tf.config.run_functions_eagerly(True)
        part.predict_function = None
        for name, layer in _layers(part, ""):
            object.__setattr__(layer, "call", after(layer.call, name, record))


def weights(part: Any) -> Dict[str, Any]:
    if not isinstance(part, tf.keras.Model):
        return {v.name: v.numpy() for v in getattr(part, "variables", []) if tf.is_tensor(v)}
    found: Dict[str, Any] = {}
    for name, layer in _layers(part, ""):
        if not isinstance(layer, tf.keras.Model):
            for weight in layer.weights:
                # Keras 2 gives the whole scope, and Keras 3 only the end of it.
                key = f"{name}.{re.sub(r'.*/|:0$', '', weight.name)}"
                while key in found:
                    key += "'"
                found[key] = weight.numpy()
    return found


def _layers(model: Any, prefix: str) -> Iterator[Tuple[str, Any]]:
    for layer in model.layers:
        if isinstance(layer, tf.keras.Model):
            yield from _layers(layer, f"{prefix}{layer.name}/")
        if not isinstance(layer, tf.keras.layers.InputLayer):
            yield prefix + layer.name, layer


HOOKS = LayerHooks(weights=weights, attach=attach)
