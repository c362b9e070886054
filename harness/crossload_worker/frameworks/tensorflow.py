"""Keras models, sessions, and whatever tf.saved_model.load gives back."""

from functools import partial
from typing import Any, Callable, Dict, Optional, Tuple

import numpy as np
import tensorflow as tf

from crossload_worker import graphs
from crossload_worker.signatures import Input, Runner, by_parameters, dimensions

BASE = tf.keras.Model
_IS_1 = not tf.executing_eagerly()


def owns(model: Any) -> bool:
    kinds = (tf.keras.layers.Layer, getattr(tf, "Module", BASE), graphs.v1.Session)
    return isinstance(model, kinds) or hasattr(model, "signatures")


def infer(model: Any, inputs: Dict[str, Any]) -> Any:
    if isinstance(model, graphs.v1.Session):
        graph = graphs.runner(model, {})
        return graph.call(graph.prepared(inputs))
    if _IS_1:
        return model.predict(_arrange(inputs, _input(model)))
    tensors = {name: tf.convert_to_tensor(value) for name, value in inputs.items()}
    if isinstance(model, tf.keras.layers.Layer):
        return model(_arrange(tensors, _input(model)), training=False)
    if hasattr(model, "serve"):
        arguments, _ = model.serve.concrete_functions[0].structured_input_signature
        return model.serve(_arrange(tensors, arguments[0]))
    return model(*tensors.values())


def runner(model: Any) -> Runner:
    declared = _input(model) if isinstance(_input(model), dict) else getattr(model, "inputs", None)
    if not declared:
        prepare = partial(by_parameters, function=getattr(model, "call", model))
        return Runner(partial(infer, model), prepare=prepare)
    if not isinstance(declared, dict):
        declared = {tensor.name.partition(":")[0]: tensor for tensor in declared}
    signature = [_describe(name, tensor) for name, tensor in declared.items()]
    return Runner(lambda inputs: infer(model, inputs), signature)


def _describe(name: str, tensor: Any) -> Input:
    if not isinstance(tensor.dtype, str):
        return graphs.describe(name, tensor)
    return Input(
        name, dimensions(tensor.shape), "str" if tensor.dtype == "string" else tensor.dtype
    )


def scramble(model: Any, noise: Callable[[Any], Any]) -> None:
    for variable in getattr(model, "weights", None) or getattr(model, "variables", []):
        variable.assign(noise(np.asarray(variable.numpy())))


def seed(value: int) -> None:
    # Keras keeps a generator of its own, from 2.7 on.
    set_all = getattr(tf.keras.utils, "set_random_seed", graphs.v1.set_random_seed)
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
