"""What the Keras recipes share."""

from typing import Any

import synthetic
from tensorflow import keras


def train(model: Any, x: Any, labels: Any) -> Any:
    model.compile(keras.optimizers.Adam(0.01), keras.losses.SparseCategoricalCrossentropy())
    history = model.fit(x, labels, batch_size=32, epochs=4, verbose=0)
    synthetic.require_learning(history.history["loss"])
    return model
