"""Keras models, and whatever tf.saved_model.load gives back."""

from typing import Any, Callable, Dict, Optional, Tuple

import numpy as np
import tensorflow as tf


def owns(model: Any) -> bool:
    return isinstance(model, (tf.keras.layers.Layer, tf.Module)) or hasattr(model, "signatures")


def infer(model: Any, inputs: Dict[str, Any]) -> Any:
    tensors = {name: tf.constant(value) for name, value in inputs.items()}
    if isinstance(model, tf.keras.layers.Layer):
        return model(_arrange(tensors, _input(model)), training=False)
    if hasattr(model, "serve"):
        arguments, _ = model.serve.concrete_functions[0].structured_input_signature
        return model.serve(_arrange(tensors, arguments[0]))
    return model(*tensors.values())


def scramble(model: Any, noise: Callable[[Any], Any]) -> None:
    for variable in getattr(model, "weights", None) or model.variables:
        variable.assign(noise(np.asarray(variable.numpy())))


def seed(value: int) -> None:
    # Keras keeps a generator of its own, from 2.7 on.
    set_all = getattr(tf.keras.utils, "set_random_seed", tf.compat.v1.set_random_seed)
    set_all(value)


def to_numpy(value: Any) -> Optional[Tuple[Any, Optional[str]]]:
    return (value.numpy(), None) if isinstance(value, (tf.Tensor, tf.Variable)) else None


def _input(model: Any) -> Any:
    try:
        return model.input
    except (AttributeError, ValueError):  # Only a functional model is sure to have one.
        return None


def _arrange(tensors: Dict[str, Any], wanted: Any) -> Any:
    """By name for a model that takes a dict, and otherwise in the order of inputs()."""
    if isinstance(wanted, dict):
        return tensors
    values = list(tensors.values())
    return values if len(values) > 1 or isinstance(wanted, (list, tuple)) else values[0]
