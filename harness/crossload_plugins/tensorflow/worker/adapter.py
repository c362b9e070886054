"""Keras models, sessions, and whatever tf.saved_model.load gives back."""

import sys
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Callable, Dict, Iterator, Optional, Tuple

import numpy as np
import tensorflow as tf

from crossload_plugins.tensorflow.worker import graphs, nudging
from crossload_worker.base import scope, settings
from crossload_worker.base.settings import PlacementError
from crossload_worker.sdk.hooks import (
    AdapterHooks,
    Noise,
)
from crossload_worker.sdk.signatures import Input, Runner, by_parameters, dimensions

BASE = tf.keras.Model
_IS_1 = not tf.executing_eagerly()


def owns(model: Any) -> bool:
    kinds = (tf.keras.layers.Layer, getattr(tf, "Module", BASE), graphs.v1.Session)
    return isinstance(model, kinds) or hasattr(model, "signatures")


def _layer_classes() -> Any:
    legacy = [sys.modules["tf_keras"]] if "tf_keras" in sys.modules else []
    return tuple(keras.layers.Layer for keras in (tf.keras, *legacy))


def infer(model: Any, inputs: Dict[str, Any]) -> Any:
    if isinstance(model, graphs.v1.Session):
        graph = graphs.runner(model, {})
        return graph.call(graph.prepare_inputs(inputs))
    if _IS_1:
        scope.called("predict")
        return model.predict(_arrange(inputs, _input(model)))
    tensors = {name: tf.convert_to_tensor(value) for name, value in inputs.items()}
    if isinstance(model, _layer_classes()):
        scope.called("call")
        return model(_arrange(tensors, _input(model)), training=False)
    if hasattr(model, "serve"):
        arguments, _ = model.serve.concrete_functions[0].structured_input_signature
        scope.called("serve")
        return model.serve(_arrange(tensors, arguments[0]))
    scope.called("call")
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


def scramble(model: Any, noise: Noise) -> None:
    for variable in getattr(model, "weights", None) or getattr(model, "variables", []):
        variable.assign(noise(np.asarray(variable.numpy())))


def configure() -> None:
    if settings.on_gpu():
        tf.config.experimental.enable_tensor_float_32_execution(settings.tf32())


@contextmanager
def placed(model: Any) -> Iterator[Any]:
    """TensorFlow takes a GPU by itself."""
    if settings.precision() and isinstance(model, BASE):
        narrow = _in_precision(model)
        narrow.set_weights(model.get_weights())
        settings.applied.add("precision")
        yield narrow
    else:
        yield model


def _in_precision(layer: Any) -> Any:
    if not isinstance(layer, BASE):
        config = dict(layer.get_config(), dtype=f"mixed_{settings.precision()}")
        return type(layer).from_config(config)
    if not getattr(layer, "inputs", None):
        raise PlacementError(
            "only a functional or a Sequential model can be given another precision."
        )
    return tf.keras.models.clone_model(layer, clone_function=_in_precision)


def check_gpu() -> None:
    if not tf.config.list_physical_devices("GPU"):
        raise PlacementError("TensorFlow finds no GPU, and would run the model on the CPU.")
    if not hasattr(tf.config.experimental, "reset_memory_stats"):
        raise PlacementError("before 2.6, TensorFlow cannot show that it ran a model on the GPU.")


def watch_gpu(model: Any) -> Callable[[], None]:
    def prove() -> None:
        check_gpu()
        if tf.config.experimental.get_memory_info("GPU:0")["peak"] <= before:
            raise PlacementError("TensorFlow ran the model on the CPU.")

    with suppress(PlacementError):
        check_gpu()
        tf.config.experimental.reset_memory_stats("GPU:0")
        before = tf.config.experimental.get_memory_info("GPU:0")["current"]
    return prove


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


HOOKS = AdapterHooks(
    owns=owns,
    runner=runner,
    scramble=scramble,
    nudge=nudging.nudge,
    infer=infer,
    seed=seed,
    to_numpy=to_numpy,
    configure=configure,
    placed=placed,
    check_gpu=check_gpu,
    watch_gpu=watch_gpu,
    base=BASE,
    settings=("device", "tf32", "onednn", "precision"),
)
