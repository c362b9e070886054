"""A dense Keras layer with GELU."""

from typing import Any

import numpy as np
from tensorflow import keras


def inputs() -> dict[str, Any]:
    return {"x": np.random.normal(size=(8, 4)).astype("float32")}


def build() -> Any:
    return keras.Sequential([keras.Input((4,)), keras.layers.Dense(3, "gelu")])
