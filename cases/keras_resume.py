"""A Keras checkpoint, which must go on training as the model in memory does."""

from typing import Any

import numpy as np
import synthetic
from tensorflow import keras

RATE, STEPS = 0.01, 5


def _rows(count: int, seed: int) -> dict[str, Any]:
    images, labels = synthetic.images(count, seed)
    return {"rows": images.reshape(count, -1), "labels": labels}


def inputs() -> dict[str, Any]:
    return _rows(32, seed=1)


def build() -> Any:
    layers = [keras.layers.Dense(8, "tanh"), keras.layers.Dense(synthetic.CLASSES, "softmax")]
    model = keras.Sequential([keras.Input((synthetic.SIDE**2,)), *layers])
    model.compile(keras.optimizers.Adam(RATE), "sparse_categorical_crossentropy")
    history = model.fit(*_rows(256, seed=0).values(), epochs=3, verbose=0)
    synthetic.require_learning(history.history["loss"])
    return model


def infer(model: Any, inputs: dict[str, Any]) -> Any:
    return model(inputs["rows"])


def resume(model: Any, inputs: dict[str, Any]) -> dict[str, Any]:
    def weights() -> Any:
        return np.concatenate([values.ravel() for values in model.get_weights()])

    before = weights()
    history = model.fit(*inputs.values(), epochs=STEPS, shuffle=False, verbose=0)
    # In units of a step, since a small one would hide inside the tolerance.
    change = (weights() - before) / (RATE * STEPS)
    return {"losses": np.float32(history.history["loss"]), "change": change}
