# Compilers and old runtimes: TVM, Paddle, Caffe2 and TensorFlow 1. Run it with `nox -s converters`.

environments:
  tensorflow:
    versions: ["1.15.5", "2.22.0"]
  tf2onnx:
    versions: ["1.5.4", "1.17.0"] # on TensorFlow 1.15 and 2
  onnxruntime:
    versions: ["1.32.0"]
  onnx: # the reference evaluator
    versions: ["1.20.1"]
  caffe2:
    versions: ["1.8.0"]
  tvm:
    versions: ["0.26.0", "0.27.0.post1"]
  paddlepaddle:
    versions: ["2.6.2", "3.3.1"]

defaults: {seed: 7, code: ../../cases/synthetic.py}

cases:
  graph:
    recipe: graph.py
    formats: [frozen-graph, tf-checkpoint]
    writers: tensorflow-1.15.5
    convert: [{to: onnx, in: tf2onnx}]
    readers: [onnxruntime, onnx]
  graph-in-caffe2:
    recipe: graph.py
    formats: [frozen-graph]
    writers: tensorflow-1.15.5
    convert: [{to: onnx, in: tf2onnx-1.5.4, opset: 8}]
    readers: caffe2
  softmax:
    recipe: softmax.py
    formats: [onnx]
    writers: onnx
    readers: [onnxruntime, caffe2]
  gelu:
    recipe: gelu.py
    formats: [keras]
    writers: tensorflow-2.22.0
    convert: [{to: onnx, in: tf2onnx-1.17.0}]
    readers: onnxruntime
  onnx-to-tvm:
    recipe: ../../cases/keras_convnet.py
    formats: [keras]
    writers: tensorflow-2.22.0
    convert:
      # Relax cannot import the Reshape that a free batch size gives.
      - {to: onnx, in: tf2onnx-1.17.0, shapes: {images: [4, 16, 16, 1]}}
      - {to: tvm, in: tvm, target: llvm}
    readers: tvm
  tflite-to-tvm:
    recipe: ../../cases/keras_convnet.py
    formats: [keras]
    writers: tensorflow-2.22.0
    convert:
      - {to: tflite, quantize: none, shapes: {images: [1, 16, 16, 1]}}
      - {to: tvm, in: tvm-0.27.0.post1}
    readers: tvm
  quantized-to-tvm:
    recipe: ../../cases/keras_convnet.py
    formats: [keras]
    writers: tensorflow-2.22.0
    convert:
      - to: tflite
        quantize: int8
        shapes: {images: [1, 16, 16, 1]}
        tolerance: {cosine: 0.99, top_k: 1, outside: 0.1}
      - {to: tvm, in: tvm-0.27.0.post1}
    readers: tvm
  paddle:
    recipe: paddle_convnet.py
    formats: [paddle-inference]
    writers: paddlepaddle
    readers: paddlepaddle
    rollback: true

# Real faults. Each is waived only while it fails in the way that is written here.
known:
  - cells: "softmax/onnx/*/caffe2-1.8.0"
    verdict: mismatch
    reason: Caffe2 runs an opset-13 Softmax as opset 9's, over all the axes from 1 on, and only warns.
  - cells: "gelu/keras+onnx*"
    verdict: load-error
    message: Erfc
    reason: tf2onnx leaves the Erfc of Keras 3's GELU in the graph, and ONNX has no such operator.
  - cells: "paddle/*/paddlepaddle-3.3.1/paddlepaddle-2.6.2"
    verdict: crash
    reason: Paddle 3 saves its program as JSON, on which the predictor of 2.6 crashes.
