"""TensorFlow, Keras, TFLite and tf2onnx."""
