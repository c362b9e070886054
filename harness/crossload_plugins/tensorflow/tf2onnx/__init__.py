"""`crossload tf2onnx`."""
