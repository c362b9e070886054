"""Loads a Keras model from HDF5 without the arguments that this release no longer has."""

import inspect
import json
import os
import shutil
import tempfile
import warnings
from typing import Any, Set

import h5py
import tensorflow as tf

from crossload_plugins.tensorflow.worker import keras_2_config
from crossload_worker.base import usercode

_HOMES = ("layers", "initializers", "regularizers", "constraints")
# Keras takes these among its keywords, or renames them as it loads.
_ALWAYS = {"name", "dtype", "trainable", "batch_input_shape", "input_shape"}


def load(path: str) -> Any:
    """Without its optimizer and its losses, which are no part of inference."""
    copy = shutil.copyfile(path, os.path.join(tempfile.mkdtemp(), "model.h5"))
    with h5py.File(copy, "r+") as file:
        config = file.attrs["model_config"]
        if not hasattr(tf.keras, "ops"):  # That came with Keras 3.
            config = json.dumps(json.loads(config, object_hook=keras_2_config.translate))
        file.attrs["model_config"] = json.dumps(json.loads(config, object_hook=_drop_unknown))
    own = usercode.definitions() or None
    return tf.keras.models.load_model(copy, custom_objects=own, compile=False)


def _drop_unknown(entry: Any) -> Any:
    name = str(entry.get("class_name"))
    config = entry.get("config")
    kinds = (getattr(getattr(tf.keras, home), name, None) for home in _HOMES)
    kind = next(filter(inspect.isclass, kinds), None)
    if kind and isinstance(config, dict) and name != "Lambda":
        for key in sorted(config.keys() - _taken(kind)):
            warnings.warn(f"dropped {name}'s {key}={config.pop(key)!r}", stacklevel=1)
    return entry


def _taken(kind: Any) -> Set[str]:
    constructors = (vars(base).get("__init__") for base in kind.__mro__[:-1])
    return _ALWAYS.union(*(inspect.signature(c).parameters for c in constructors if c))
