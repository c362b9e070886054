environments:
  plain: {python: "3.12", packages: ["onnx==1.20.1"]}
cases:
  double:
    recipe: double.py
    formats: pickle
    writers: plain
    readers: plain
    convert: {to: onnx, using: export, opset: 13, shapes: {x: 2}, outputs: {output: y}}
