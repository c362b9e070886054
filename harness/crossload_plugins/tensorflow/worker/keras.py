"""A whole Keras model, as .keras or in HDF5. The name's ending decides."""

import json
import zipfile
from functools import partial
from importlib.util import find_spec
from typing import Any, Callable, Dict

import tensorflow as tf

from crossload_worker.base import choices, usercode
from crossload_worker.sdk.hooks import FormatHooks, Options

# A custom loss needs the first, and a Lambda layer the second.
_OFF = (("compile",), ("safe_mode",), ("compile", "safe_mode"))


def save(model: Any, path: str) -> None:
    model.save(path)


def load(path: str, options: Options) -> Any:
    keras = tf.keras
    if find_spec("tf_keras") and _is_from_tf_keras(path):
        import tf_keras

        keras = tf_keras
    asked = {name: options[name] for name in ("compile", "safe_mode") if name in options}
    own = usercode.definitions() or None
    usual = partial(keras.models.load_model, path, custom_objects=own, **asked)
    ways: Dict[str, Callable[[], Any]] = {"nothing": usual}
    for names in (names for names in _OFF if asked.keys().isdisjoint(names)):
        said = " and ".join(f"{name}=False" for name in names)
        ways[said] = partial(usual, **dict.fromkeys(names, False))
    return choices.first_that_works("load_model", ways)


def _is_from_tf_keras(path: str) -> bool:
    """Keras 2 went on under that name from 2.16."""
    import h5py

    version = ""
    if h5py.is_hdf5(path):
        with h5py.File(path, "r") as file:
            version = file.attrs.get("keras_version", "")
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            version = json.loads(archive.read("metadata.json")).get("keras_version", "")
    major, minor, *_ = (*str(version).split("."), "")
    return major == "2" and minor.isdigit() and int(minor) >= 16


def _repair(path: str) -> Any:
    from crossload_plugins.tensorflow.worker import drop_unknown_args  # It needs h5py.

    return drop_unknown_args.load(path)


HOOKS = FormatHooks(load=load, save=save, needs_suffix=True, repair=_repair)
