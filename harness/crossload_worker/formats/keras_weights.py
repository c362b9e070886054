"""A Keras model's weights alone."""

import os
from typing import Any


def save(model: Any, path: str) -> None:
    model.save_weights(os.path.join(path, "model.weights.h5"))


def restore(model: Any, path: str) -> None:
    model.load_weights(os.path.join(path, "model.weights.h5"))
