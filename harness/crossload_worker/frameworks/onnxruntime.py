"""ONNX Runtime sessions, and the onnx package's models."""

import os
from typing import Any, Callable, Dict

import onnxruntime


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
    return dict(zip((output.name for output in model.get_outputs()), model.run(None, inputs)))


def scramble(model: Any, noise: Callable[[Any], Any]) -> None:
    """An ONNX file is loaded whole, never into a skeleton."""


def seed(value: int) -> None:
    onnxruntime.set_seed(value)


def to_numpy(value: Any) -> None:
    """Its outputs are numpy's already."""
