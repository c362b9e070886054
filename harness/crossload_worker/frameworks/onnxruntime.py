"""ONNX Runtime sessions, and the onnx package's models."""

import os
from typing import Any, Dict

import onnxruntime

from crossload_worker.onnx_models import dtype
from crossload_worker.signatures import Input, Runner, dimensions


def session(source: Any) -> Any:
    """A session for a path or for a serialised model."""
    # It does not read this variable itself, and would take every core of the machine.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def owns(model: Any) -> bool:
    return isinstance(model, onnxruntime.InferenceSession) or type(model).__name__ == "ModelProto"


def infer(model: Any, inputs: Dict[str, Any]) -> Any:
    if not isinstance(model, onnxruntime.InferenceSession):
        model = session(model.SerializeToString())
    fed = {n: v.astype(object) if v.dtype.kind == "U" else v for n, v in inputs.items()}
    names = (output.name for output in model.get_outputs())
    return dict(zip(names, map(_by_key, model.run(None, fed))))


def runner(model: Any) -> Runner:
    signature = []
    for given in model.get_inputs():
        element = given.type[len("tensor(") : -1]
        signature.append(Input(given.name, dimensions(given.shape), dtype(element)))
    return Runner(lambda inputs: infer(model, inputs), signature)


def seed(value: int) -> None:
    onnxruntime.set_seed(value)


def _by_key(output: Any) -> Any:
    """A classifier's ZipMap gives a dict for each row."""
    if isinstance(output, list) and output and isinstance(output[0], dict):
        return {key: [row[key] for row in output] for key in output[0]}
    return output
