"""The ONNX reference evaluator, and a recipe's model where there is no ONNX Runtime."""

import sys
from functools import partial
from typing import Any, Dict

from crossload_plugins.onnx.worker import graphs
from crossload_plugins.onnx.worker.onnx_file import in_backend
from crossload_worker.base import scope
from crossload_worker.sdk import adapters
from crossload_worker.sdk.hooks import (
    AdapterHooks,
    unsupported,
)
from crossload_worker.sdk.signatures import Runner


def owns(model: Any) -> bool:
    kind = type(model).__name__
    return kind == "ReferenceEvaluator" or (
        kind == "ModelProto" and "onnxruntime" not in sys.modules
    )


def infer(model: Any, inputs: Dict[str, Any]) -> Any:
    if not hasattr(model, "run"):
        return adapters.infer(in_backend(model), inputs)
    scope.called("run")
    return dict(zip(model.output_names, model.run(None, inputs)))


def runner(model: Any) -> Runner:
    return Runner(partial(infer, model), graphs.signature(model.proto_))


HOOKS = AdapterHooks(
    owns=owns,
    runner=runner,
    infer=infer,
    scramble=unsupported("a graph's weights cannot be overwritten"),
)
