"""TensorFlow's SavedModel, as it is served: without the Keras classes."""

import os
from typing import Any

import tensorflow as tf


def save(model: Any, path: str) -> None:
    if isinstance(model, tf.keras.Model) and hasattr(model, "export"):
        model.export(os.path.join(path, "model"))
    else:
        tf.saved_model.save(model, os.path.join(path, "model"))


def load(path: str) -> Any:
    return tf.saved_model.load(os.path.join(path, "model"))
