"""A MindSpore graph with its weights."""

from functools import partial
from typing import Any, Dict

import mindspore
from mindspore.train import mind_ir_pb2

from crossload_worker.frameworks.mindspore import infer
from crossload_worker.signatures import Input, Runner, dimensions

FILE = "model.mindir"
NEEDS_SUFFIX = True


def load(path: str) -> Any:
    mindspore.set_context(mode=mindspore.GRAPH_MODE)
    model = mindspore.nn.GraphCell(mindspore.load(path))
    model.file = path
    return model


def runner(model: Any, options: Dict[str, Any]) -> Runner:
    described = mind_ir_pb2.ModelProto()
    with open(model.file, "rb") as file:
        described.ParseFromString(file.read())
    return Runner(partial(infer, model), list(map(_describe, described.graph.input)))


def _describe(given: Any) -> Input:
    # It is named GRAPH:PARAMETER.
    name, tensor = given.name.rpartition(":")[2], given.tensor[0]
    dtype = mind_ir_pb2.TensorProto.DataType.Name(tensor.data_type).lower()
    return Input(name, dimensions(tensor.dims), "float32" if dtype == "float" else dtype)
