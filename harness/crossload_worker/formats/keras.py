"""The .keras archive."""

from typing import Any

import tensorflow as tf

from crossload_worker import usercode

FILE = "model.keras"
NEEDS_SUFFIX = True


def save(model: Any, path: str) -> None:
    model.save(path)


def load(path: str) -> Any:
    return tf.keras.models.load_model(path, custom_objects=usercode.definitions() or None)
