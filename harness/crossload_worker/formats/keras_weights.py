"""A Keras model's weights alone."""

from typing import Any

FILE = "model.weights.h5"
NEEDS_SUFFIX = True


def save(model: Any, path: str) -> None:
    model.save_weights(path)


def restore(model: Any, path: str) -> None:
    model.load_weights(path)
