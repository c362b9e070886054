import numpy as np
import onnx
from keep import keep, normal
from onnx import TensorProto, helper, numpy_helper

rows, weight, table = normal(4, 64), normal(64, 8), normal(10, 8)
given = {"words": np.array([1, 5, 9, 0]), "rows": rows.astype("float64")}
answer = {"y": rows @ weight + table[given["words"]]}
graph = helper.make_graph(
    [
        helper.make_node("MatMul", ["rows", "weight"], ["product"]),
        helper.make_node("Gather", ["table", "words"], ["embedded"]),
        helper.make_node("Add", ["product", "embedded"], ["y"]),
    ],
    "net",
    [
        helper.make_tensor_value_info("rows", TensorProto.FLOAT, ["batch", 64]),
        helper.make_tensor_value_info("words", TensorProto.INT32, ["batch"]),
    ],
    [helper.make_tensor_value_info("y", TensorProto.FLOAT, ["batch", 8])],
    [numpy_helper.from_array(weight, "weight"), numpy_helper.from_array(table, "table")],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)])
onnx.save(model, keep("whole.onnx", given, answer))
onnx.save(
    model, keep("split.onnx", given, answer), save_as_external_data=True, location="weights.bin"
)
