"""A MindSpore graph with its weights."""

from functools import partial
from typing import Any

import mindspore
from mindspore.train import mind_ir_pb2

from crossload_plugins.mindspore.worker.adapter import infer
from crossload_worker.sdk.hooks import (
    FormatHooks,
    Options,
)
from crossload_worker.sdk.signatures import Input, Runner, dimensions


def load(path: str, options: Options) -> Any:
    mindspore.set_context(mode=mindspore.GRAPH_MODE)
    model = mindspore.nn.GraphCell(mindspore.load(path))
    model.file = path
    return model


def runner(model: Any, options: Options) -> Runner:
    described = mind_ir_pb2.ModelProto()
    with open(model.file, "rb") as file:
        described.ParseFromString(file.read())
    return Runner(partial(infer, model), list(map(_describe, described.graph.input)))


def _describe(given: Any) -> Input:
    # It is named GRAPH:PARAMETER.
    name = given.name.rpartition(":")[2]
    tensor = given.tensor[0]
    dtype = mind_ir_pb2.TensorProto.DataType.Name(tensor.data_type).lower()
    return Input(name, dimensions(tensor.dims), "float32" if dtype == "float" else dtype)


HOOKS = FormatHooks(load=load, runner=runner, needs_suffix=True)
