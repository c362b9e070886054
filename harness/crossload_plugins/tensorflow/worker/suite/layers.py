"""A model around one layer or activation."""

import inspect
from typing import Any, Dict, Iterator, List, Optional

import tensorflow as tf
from tensorflow import keras

from crossload_plugins.tensorflow.worker.suite import arguments, samples
from crossload_plugins.tensorflow.worker.suite.introspection import (
    Arguments,
    Setting,
    public_classes,
    variants,
)
from crossload_worker.sdk.suites import Member

_CLASSES = public_classes(keras.layers, keras.layers.Layer)
# What each activation must be given besides its input.
_ACTIVATIONS = {
    name: [p.name for p in taken.values() if p.default is p.empty and p.name != "x"]
    for name, function in inspect.getmembers(keras.activations, inspect.isfunction)
    for taken in [inspect.signature(function).parameters]
    if "x" in taken
}
_SETTINGS = [*arguments.SETTINGS, Setting("activation", list(_ACTIVATIONS), "^Activation$")]
_LEFT_OUT = {
    **dict.fromkeys(["AbstractRNNCell", "Layer", "Wrapper"], "it is a base class"),
    **dict.fromkeys(["FlaxLayer", "JaxLayer"], "it holds the user's own JAX code"),
    "DenseFeatures": "it is made of the user's own feature columns",
    "TFSMLayer": "it only points to a SavedModel elsewhere",
    "TorchModuleWrapper": "it needs Keras to run on PyTorch",
}
_TRAINING, _TESTING = 0, 1
# Unequal, so that the second cannot undo the first.
_STEP_SIZES = (0.1, 0.03)


def members() -> Iterator[Member]:
    for name, cls in _CLASSES.items():
        if name in _LEFT_OUT:
            yield Member(name, name, left_out=_LEFT_OUT[name])
            continue
        for member, setting in variants(name, cls, _SETTINGS).items():
            if name == "Activation" and setting:
                yield _as_activation(member, setting["activation"])
            else:
                yield Member(member, name)


def _as_activation(member: str, name: str) -> Member:
    missing = " and ".join(_ACTIVATIONS[name])
    left_out = f"a layer that names it cannot give its {missing}" if missing else None
    return Member(member, f"activations.{name}", left_out=left_out)


class Recipe:
    """Every format holds the whole model, so a reader uses none of this."""

    def __init__(self, member: str) -> None:
        self._member = member
        self._name = member.partition("-")[0]
        self._fitting: Optional[List[samples.Sample]] = None

    def inputs(self) -> Dict[str, Any]:
        return {f"x{n}": x for n, x in enumerate(samples.draw(self._samples(), _TESTING))}

    def build(self) -> Any:
        data = samples.draw(self._samples(), _TRAINING)
        model = self._assemble(data)
        _train(model, data)
        return model

    @property
    def _setting(self) -> Arguments:
        return variants(self._name, _CLASSES[self._name], _SETTINGS)[self._member]

    def _samples(self) -> List[samples.Sample]:
        """If it accepts none, the likeliest, on which build() raises the most telling error."""
        if self._fitting is None:
            found = samples.candidates(self._name, _CLASSES[self._name], self._setting)
            self._fitting = next(filter(self._accepts, found if found[1:] else []), found[0])
        return self._fitting

    def _accepts(self, candidate: List[samples.Sample]) -> bool:
        data = samples.draw(candidate, _TRAINING)
        try:
            self._assemble(data)(_as_argument(data), training=False)
        except Exception:
            return False
        return True

    def _assemble(self, data: List[Any]) -> Any:
        """Sequential where that can hold it: Keras 3 reads no functional .keras of Keras 2's."""
        given = [keras.Input(x.shape[1:], dtype=tf.constant(x).dtype.name) for x in data]
        setting = self._setting
        stack = self._stack(data[0])
        gives_many = setting.get("return_state") or setting.get("merge_mode", "") is None
        if len(given) == 1 and not gives_many:
            return keras.Sequential([*given, *stack])
        (layer,) = stack
        if "value" in inspect.signature(layer.call).parameters:
            return keras.Model(given, layer(*given))
        return keras.Model(_one_or_all(given), layer(_one_or_all(given)))

    def _stack(self, data: Any) -> List[Any]:
        """The layer, with what it needs in order to show its effect."""
        if self._name == "InputLayer":  # keras.Input makes it.
            return [keras.layers.Flatten()]
        layer = arguments.construct(self._name, _CLASSES[self._name], self._setting)
        if hasattr(layer, "adapt") and not getattr(layer, "bin_boundaries", None):
            layer.adapt(data)
        if self._name.endswith(("Cell", "Cells")):
            return [keras.layers.RNN(layer, return_sequences=True)]
        if self._name == "Masking" or self._setting.get("mask_zero"):
            return [layer, keras.layers.GlobalAveragePooling1D()]
        return [layer]


def _train(model: Any, data: List[Any]) -> None:
    """Eagerly, since `fit` takes far longer to trace than these steps take to run."""
    weights = model.trainable_weights
    for size in _STEP_SIZES if weights else ():
        with tf.GradientTape() as tape:
            outputs = tf.nest.flatten(model(_as_argument(data), training=True))
            loss = sum(tf.reduce_mean(tf.square(output - 1)) for output in outputs)
        for weight, gradient in zip(weights, tape.gradient(loss, weights)):
            if gradient is not None:
                # By the sign, so that each weight ends far from where a new layer's starts.
                weight.assign_sub(size * tf.sign(tf.convert_to_tensor(gradient)))


def _as_argument(data: List[Any]) -> Any:
    return _one_or_all([tf.constant(x) for x in data])


def _one_or_all(tensors: List[Any]) -> Any:
    return tensors if len(tensors) > 1 else tensors[0]
