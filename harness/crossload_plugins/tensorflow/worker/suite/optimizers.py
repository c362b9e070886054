"""A checkpoint of one optimizer, which must go on training as the model in memory does."""

from typing import Any, Dict, Iterator

import numpy as np
from tensorflow import keras

from crossload_plugins.tensorflow.worker.suite.introspection import (
    Arguments,
    Setting,
    parameters,
    public_classes,
    variants,
)
from crossload_worker.base import scope
from crossload_worker.sdk.suites import Member

CLASSES = public_classes(keras.optimizers, keras.optimizers.Optimizer)
# A SavedModel for serving holds no optimizer.
_FORMATS = ["keras", "keras-h5"]
_SETTINGS = [
    Setting("amsgrad", [True]),
    Setting("centered", [True]),
    Setting("momentum", [0.9]),
    Setting("nesterov", [False, True], needs={"momentum": 0.9}),
    Setting("relative_step", [False]),
    # All optimizers share the code for these.
    Setting("clipnorm", [0.1], "^Adam$"),
    Setting("clipvalue", [0.1], "^Adam$"),
    Setting("global_clipnorm", [0.1], "^Adam$"),
    Setting("use_ema", [True], "^Adam$"),
    Setting("weight_decay", [0.1], "^Adam$"),
]
# A loss that `compile` was given by name is stored in another way than an object.
_NAMED_LOSSES = ["mse", "mean_squared_error"]
_RATE, _STEPS, _FEATURES = 0.02, 3, 4


def members() -> Iterator[Member]:
    for name in CLASSES:
        left_out = "it is a base class" if name == "Optimizer" else None
        for member in [name] if left_out else _variants(name):
            yield Member(member, name, _FORMATS, left_out)


class Recipe:
    def __init__(self, member: str) -> None:
        self._member = member

    def inputs(self) -> Dict[str, Any]:
        return _rows(seed=1)

    def build(self) -> Any:
        name = self._member.partition("-")[0]
        setting = _variants(name)[self._member]
        loss = setting.pop("loss", keras.losses.MeanSquaredError())
        stack = [keras.layers.Dense(4, "tanh"), keras.layers.Dense(2)]
        model = keras.Sequential([keras.Input((_FEATURES,)), *stack])
        model.compile(optimizer=_construct(CLASSES[name], setting), loss=loss)
        _train(model, _rows(seed=0))
        return model

    def infer(self, model: Any, inputs: Dict[str, Any]) -> Any:
        scope.called("call")
        return model(inputs["x"], training=False)

    def resume(self, model: Any, inputs: Dict[str, Any]) -> Dict[str, Any]:
        before = _weights(model)
        _train(model, inputs)
        # In units of a step, since a small one would hide inside the tolerance.
        change = (_weights(model) - before) / (_RATE * _STEPS)
        return {"change": change, "output": self.infer(model, inputs)}


def _variants(name: str) -> Dict[str, Arguments]:
    found = variants(name, CLASSES[name], _SETTINGS)
    if name == "SGD":
        found.update({f"{name}-loss-{loss}": {"loss": loss} for loss in _NAMED_LOSSES})
    return found


def _construct(cls: Any, setting: Arguments) -> Any:
    if "inner_optimizer" in parameters(cls):
        return cls(keras.optimizers.Adam(_RATE), **setting)
    if "optimizer_map" in parameters(cls):
        by_path = {".*bias": keras.optimizers.RMSprop(_RATE)}
        return cls(keras.optimizers.OptimizerMap(keras.optimizers.Adam(_RATE), by_path), **setting)
    return cls(learning_rate=_RATE, **setting)


def _rows(seed: int) -> Dict[str, Any]:
    x = np.random.RandomState(seed).normal(size=(16, _FEATURES)).astype("float32")
    return {"x": x, "y": x[:, :2] * x[:, 2:] + 1}


def _train(model: Any, rows: Dict[str, Any]) -> None:
    scope.called("train_on_batch")
    for _ in range(_STEPS):
        model.train_on_batch(rows["x"], rows["y"])


def _weights(model: Any) -> Any:
    return np.concatenate([values.ravel() for values in model.get_weights()])
