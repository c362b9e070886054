import openvino
from keep import keep, normal
from openvino.runtime import opset13 as ops

rows = ops.parameter([-1, 4], openvino.Type.f32, name="rows")
scale = ops.parameter([1], openvino.Type.f32, name="scale")
scores = ops.softmax(ops.multiply(ops.matmul(rows, normal(4, 3), False, False), scale), 1)
scores.output(0).set_names({"scores"})
model = openvino.Model([scores], [rows, scale])
model.set_rt_info(openvino.get_version(), "Runtime_version")  # As convert_model does.
inputs = {"scale": normal(1), "rows": normal(5, 4)}
answer = openvino.compile_model(model, "CPU")(inputs)["scores"]
openvino.save_model(model, keep("net.xml", inputs, {"scores": answer}), compress_to_fp16=False)
