"""Caffe2's ONNX backend."""

from functools import partial
from typing import Any, Dict

from crossload_plugins.onnx.worker import graphs
from crossload_worker.base import scope
from crossload_worker.sdk.hooks import (
    AdapterHooks,
    unsupported,
)
from crossload_worker.sdk.signatures import Runner


def prepare(model: Any) -> Any:
    from caffe2.python.onnx import backend

    net = backend.prepare(model)
    net.onnx_model = model
    return net


def owns(model: Any) -> bool:
    return hasattr(model, "onnx_model") and type(model).__name__ == "Caffe2Rep"


def infer(model: Any, inputs: Dict[str, Any]) -> Any:
    scope.called("run")
    return dict(zip((tensor.name for tensor in model.onnx_model.graph.output), model.run(inputs)))


def runner(model: Any) -> Runner:
    return Runner(partial(infer, model), graphs.signature(model.onnx_model))


HOOKS = AdapterHooks(
    owns=owns,
    runner=runner,
    infer=infer,
    scramble=unsupported("a graph's weights cannot be overwritten"),
)
