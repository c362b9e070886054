"""ONNX files, in ONNX Runtime, Caffe2 or the reference evaluator."""
