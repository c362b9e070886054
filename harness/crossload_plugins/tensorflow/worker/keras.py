"""A whole Keras model, as .keras or in HDF5. The name's ending decides."""

from typing import Any

import tensorflow as tf

from crossload_worker.base import usercode
from crossload_worker.sdk.hooks import (
    FormatHooks,
    Options,
)


def save(model: Any, path: str) -> None:
    model.save(path)


def load(path: str, options: Options) -> Any:
    return tf.keras.models.load_model(path, custom_objects=usercode.definitions() or None)


def _repair(path: str) -> Any:
    from crossload_plugins.tensorflow.worker import drop_unknown_args  # It needs h5py.

    return drop_unknown_args.load(path)


HOOKS = FormatHooks(load=load, save=save, needs_suffix=True, repair=_repair)
