"""A Softmax over three dimensions, whose meaning changed in opset 13."""

from typing import Any, Dict

import numpy as np
from onnx import TensorProto, helper

SHAPE = (2, 3, 4)


def inputs() -> Dict[str, Any]:
    return {"x": np.random.normal(size=SHAPE).astype("float32")}


def build() -> Any:
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, SHAPE) for name in "xy")
    graph = helper.make_graph([helper.make_node("Softmax", ["x"], ["y"])], "softmax", [x], [y])
    return helper.make_model(graph, ir_version=7, opset_imports=[helper.make_opsetid("", 13)])
