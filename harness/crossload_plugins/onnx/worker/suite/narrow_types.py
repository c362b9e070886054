"""Keeps the types that numpy lacks, such as bfloat16, float8 and int4, inside the graph.

Few releases of ONNX Runtime can pass them to or from Python. So such an input becomes a weight,
and such an output is cast to float32, which holds each of their values exactly.
"""

import copy
from typing import Any, Sequence

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from crossload_plugins.onnx.worker.runtime import session


def is_narrow(declared: Any) -> bool:
    # The types are numbered in the order in which they came, and numpy has all before this one.
    return bool(declared.type.tensor_type.elem_type >= TensorProto.BFLOAT16)


def enclose(model: Any, inputs: Sequence[Any]) -> Any:
    """Give a copy of the model with none of these types among its inputs and outputs."""
    enclosed = copy.deepcopy(model)
    graph = enclosed.graph
    for declared, value in zip(model.graph.input, inputs):
        if is_narrow(declared):
            graph.input.remove(declared)
            graph.initializer.append(_as_tensor(value, declared))
    for output in filter(is_narrow, graph.output):
        wide = f"{output.name}_as_float"
        graph.node.append(helper.make_node("Cast", [output.name], [wide], to=TensorProto.FLOAT))
        output.name = wide
        output.type.tensor_type.elem_type = TensorProto.FLOAT
    return enclosed


def widen(value: Any, declared: Any, model: Any) -> Any:
    """Cast an expected output as the graph casts the actual one."""
    graph = helper.make_graph([], "widen", [declared], [declared])
    bare = helper.make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version)
    return session(enclose(bare, [value]).SerializeToString()).run(None, {})[0]


def _as_tensor(value: Any, declared: Any) -> Any:
    is_tensor = isinstance(value, TensorProto)
    tensor = copy.deepcopy(value) if is_tensor else numpy_helper.from_array(np.asarray(value))
    tensor.name = declared.name
    # Older packages hold the bits of a bfloat16 in a uint16.
    tensor.data_type = declared.type.tensor_type.elem_type
    return tensor
