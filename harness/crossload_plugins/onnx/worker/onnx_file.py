"""ONNX files. What is saved is an onnx.ModelProto, and what is loaded depends on the backend."""

import os
from importlib.util import find_spec
from typing import Any, Optional

from crossload_worker.sdk.hooks import (
    FormatHooks,
    Options,
)

_BACKENDS = {"onnxruntime": None, "caffe2": "Caffe2", "reference": "the ONNX reference evaluator"}


def save(model: Any, path: str) -> None:
    with open(path, "wb") as file:
        file.write(model.SerializeToString())


def load(path: str, options: Options) -> Any:
    # A writer need not have any of them.
    if _chosen() == "onnxruntime":
        from crossload_plugins.onnx.worker.runtime import session

        return session(path)
    import onnx

    return in_backend(onnx.load(path))


def in_backend(model: Any) -> Any:
    if _chosen() == "caffe2":
        from crossload_plugins.onnx.worker.caffe2 import prepare

        return prepare(model)
    from onnx.reference import ReferenceEvaluator  # From 1.13.

    return ReferenceEvaluator(model)


def backend() -> Optional[str]:
    return _BACKENDS[_chosen()]


def _chosen() -> str:
    installed = next(filter(find_spec, ("onnxruntime", "caffe2")), "reference")
    name = os.environ.get("CROSSLOAD_ONNX_BACKEND", installed)
    if name not in _BACKENDS:
        raise ValueError(f"CROSSLOAD_ONNX_BACKEND is {name}, not one of {', '.join(_BACKENDS)}.")
    return name


HOOKS = FormatHooks(load=load, save=save, backend=backend)
