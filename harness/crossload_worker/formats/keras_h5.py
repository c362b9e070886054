"""A whole Keras model in HDF5."""

import os
from typing import Any

import tensorflow as tf


def save(model: Any, path: str) -> None:
    model.save(os.path.join(path, "model.h5"))


def load(path: str) -> Any:
    return tf.keras.models.load_model(os.path.join(path, "model.h5"))
