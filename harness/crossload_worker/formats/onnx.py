"""ONNX files. What is saved is an onnx.ModelProto; what is loaded is an ONNX Runtime session."""

from typing import Any

FILE = "model.onnx"


def save(model: Any, path: str) -> None:
    with open(path, "wb") as file:
        file.write(model.SerializeToString())


def load(path: str) -> Any:
    # A writer need not have ONNX Runtime.
    from crossload_worker.frameworks.onnxruntime import session

    return session(path)
