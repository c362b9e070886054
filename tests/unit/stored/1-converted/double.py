import numpy as np
import onnx
from onnx import helper


def inputs():
    return {"x": np.arange(4, dtype="float32")}


def build():
    return "Add"


def infer(model, inputs):
    return {"Add": np.add}[model](inputs["x"], inputs["x"])


def export(model, inputs, path, opset):
    x, y = (helper.make_tensor_value_info(name, 1, [2]) for name in "xy")
    graph = helper.make_graph([helper.make_node(model, ["x", "x"], ["y"])], "net", [x], [y])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)]), path)
