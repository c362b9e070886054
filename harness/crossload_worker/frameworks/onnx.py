"""The ONNX reference evaluator, and a recipe's model where there is no ONNX Runtime."""

import sys
from functools import partial
from typing import Any, Dict

from crossload_worker import frameworks, onnx_models, scope
from crossload_worker.formats.onnx import in_backend
from crossload_worker.signatures import Runner


def owns(model: Any) -> bool:
    kind = type(model).__name__
    return kind == "ReferenceEvaluator" or (
        kind == "ModelProto" and "onnxruntime" not in sys.modules
    )


def infer(model: Any, inputs: Dict[str, Any]) -> Any:
    if not hasattr(model, "run"):
        return frameworks.infer(in_backend(model), inputs)
    scope.called("run")
    return dict(zip(model.output_names, model.run(None, inputs)))


def runner(model: Any) -> Runner:
    return Runner(partial(infer, model), onnx_models.signature(model.proto_))
