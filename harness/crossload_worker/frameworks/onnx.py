"""The ONNX reference evaluator. It also runs a recipe's model where there is no ONNX Runtime."""

import sys
from functools import partial
from typing import Any, Dict

from crossload_worker import onnx_models
from crossload_worker.signatures import Runner


def evaluator(model: Any) -> Any:
    from onnx.reference import ReferenceEvaluator  # From 1.13.

    return ReferenceEvaluator(model)


def owns(model: Any) -> bool:
    kind = type(model).__name__
    return kind == "ReferenceEvaluator" or (
        kind == "ModelProto" and "onnxruntime" not in sys.modules
    )


def infer(model: Any, inputs: Dict[str, Any]) -> Any:
    model = model if hasattr(model, "run") else evaluator(model)
    return dict(zip(model.output_names, model.run(None, inputs)))


def runner(model: Any) -> Runner:
    return Runner(partial(infer, model), onnx_models.signature(model.proto_))
