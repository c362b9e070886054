# The default matrix: four frameworks, each across its format breaks in both directions, and
# from Keras and PyTorch to ONNX. Where there is a GPU, a recent release of each also reads on that.

environments:
  mxnet:
    versions: ["1.1.0", "1.5.1", "1.9.1", "2.0.0b1"]
    devices: {cpu: "*", cuda: "1.9.1"}
  tensorflow:
    versions: ["2.15.1", "2.18.1", "2.22.0"] # Keras 3 comes with 2.16
    devices: {cpu: "*", cuda: "2.22.0"}
  torch:
    versions: ["1.13.1", "2.5.1", "2.14.1"] # torch.load changes its default in 2.6
    devices: {cpu: "*", cuda: "2.14.1"}
  onnxruntime:
    versions: ["1.14.1", "1.20.1", "1.32.0"]
    devices: {cpu: "*", cuda: "1.32.0"}
  tf2onnx:
    versions: ["1.17.0"]
  torch-onnx:
    packages: ["torch==2.14.1", onnx, onnxscript]

defaults: {timeout: 300, seed: 7, rollback: true}

cases:
  mxnet-module:
    recipe: cases/mxnet_module.py
    formats: [mxnet-checkpoint]
    writers: ["mxnet-1.*", "!*-cuda"] # 2.0 has no Module to train
    readers: [mxnet]
  gluon-lenet:
    recipe: cases/gluon_lenet.py
    formats: [gluon-parameters]
    writers: [mxnet, "!*-cuda"]
    readers: [mxnet]
  gluon-hybrid-lenet:
    recipe: cases/gluon_hybrid_lenet.py
    formats: [gluon-export]
    writers: [mxnet, "!*-cuda"]
    readers: [mxnet]
  gluon-lstm:
    recipe: cases/gluon_lstm.py
    formats: [gluon-parameters]
    writers: [mxnet, "!*-cuda"]
    readers: [mxnet]
  keras-convnet:
    recipe: cases/keras_convnet.py
    formats: [keras, keras-h5, keras-weights, saved-model]
    writers: [tensorflow, "!*-cuda"]
    readers: [tensorflow]
  keras-lstm:
    recipe: cases/keras_lstm.py
    formats: [keras, keras-h5, keras-weights, saved-model]
    writers: [tensorflow, "!*-cuda"]
    readers: [tensorflow]
  keras-resume:
    recipe: cases/keras_resume.py
    formats: [keras]
    writers: [tensorflow, "!*-cuda"]
    readers: [tensorflow, "!*-cuda"]
    rollback: false
  torch-convnet:
    recipe: cases/torch_convnet.py
    formats: [torch-state-dict, torch-module, torchscript]
    writers: [torch, "!*-cuda"]
    readers: [torch]
  torch-transformer:
    recipe: cases/torch_transformer.py
    formats: [torch-state-dict, torch-module, torchscript]
    writers: [torch, "!*-cuda"]
    readers: [torch]
  torch-resume:
    recipe: cases/torch_resume.py
    writers: [torch, "!*-cuda"]
    readers: [torch, "!*-cuda"]
  onnx-classifier:
    recipe: cases/onnx_classifier.py
    formats: [onnx]
    writers: [onnxruntime, "!*-cuda"]
    readers: [onnxruntime]
  keras-to-onnx:
    recipe: cases/keras_convnet.py
    formats: [keras]
    writers: [tensorflow-2.22.0]
    convert: [{to: onnx, in: tf2onnx, opset: [13, 17]}]
    readers: [onnxruntime]
  torch-to-onnx:
    recipe: cases/torch_convnet.py
    formats: [torch-state-dict]
    writers: [torch-2.14.1]
    convert: [{to: onnx, in: torch-onnx, exporter: [dynamo, torchscript], opset: 18}]
    readers: [onnxruntime]

# Real breaks. Each is waived only while it fails in the way that is written here.
known:
  - cells: "mxnet-module/*/*/mxnet-2.0.0b1"
    verdict: load-error
    message: np shape semantics
    reason: MXNet 2 drops Module, and its load_checkpoint refuses arrays that 1.x saved.
  - cells: "gluon-*/gluon-parameters/mxnet-1.1.0/mxnet-2.0.0b1"
    verdict: load-error
    message: "'0.weight' is missing"
    reason: MXNet 1.1 names parameters by prefix, and 2.0 looks them up only by their place.
  - cells: "gluon-*/gluon-parameters/mxnet-1.[59].1/mxnet-1.1.0"
    verdict: load-error
    message: 0_weight is missing
    reason: save_parameters names parameters by their place, and 1.1 looks them up only by prefix.
  - cells: "gluon-lstm/gluon-parameters/mxnet-1.[59].1/mxnet-2.0.0b1"
    verdict: load-error
    message: rnn_param
    reason: MXNet 2 fuses an LSTM's weights into one parameter.
  - cells: "gluon-*/gluon-parameters/mxnet-2.0.0b1/mxnet-1.*"
    verdict: load-error
    message: Invalid NDArray file format
    reason: MXNet 2 saves parameters as a zip file.
  - cells: "gluon-hybrid-lenet/*/mxnet-1.[59].1/mxnet-1.1.0"
    verdict: load-error
    message: Cannot find argument 'layout'
    reason: Later releases export Pooling with a layout argument, which 1.1 does not have.
  - cells: "gluon-hybrid-lenet/*/mxnet-2.0.0b1/mxnet-1.*"
    verdict: load-error
    message: Cannot find argument
    reason: MXNet 2 exports operators with arguments that 1.x does not have, such as output_size.

  - cells:
      - keras-*/keras/tensorflow-2.15.1/tensorflow-2.18.1
      - keras-*/keras/tensorflow-2.15.1/tensorflow-2.22.0*
    verdict: load-error
    message: keras.src.engine
    reason: Keras 2.15 records a functional model under a private module that Keras 3 does not have.
  - cells:
      - keras-resume/keras/tensorflow-2.15.1/tensorflow-2.18.1
      - keras-resume/keras/tensorflow-2.15.1/tensorflow-2.22.0
    verdict: load-error
    message: is_legacy_optimizer
    reason: Keras 2.15 saves an optimizer with arguments that Keras 3 refuses.
  - cells:
      - keras-*/keras/tensorflow-2.18.1/tensorflow-2.15.1
      - keras-*/keras/tensorflow-2.22.0/tensorflow-2.15.1
    verdict: load-error
    message: keras.src.models.functional
    reason: Keras 3 records a functional model under a private module that Keras 2 does not have.
  - cells:
      - keras-*/keras-h5/tensorflow-2.18.1/tensorflow-2.15.1
      - keras-*/keras-h5/tensorflow-2.22.0/tensorflow-2.15.1
    verdict: load-error
    message: batch_shape
    reason: Keras 3 renames InputLayer's batch_input_shape to batch_shape.
  - cells:
      - keras-convnet/keras-h5/tensorflow-2.15.1/tensorflow-2.18.1
      - keras-convnet/keras-h5/tensorflow-2.15.1/tensorflow-2.22.0*
    verdict: load-error
    message: unexpected keyword argument 'fn'
    reason: Keras 2.15 saves a loss object with an fn argument, which Keras 3 refuses.
  - cells:
      - keras-lstm/keras-h5/tensorflow-2.15.1/tensorflow-2.18.1
      - keras-lstm/keras-h5/tensorflow-2.15.1/tensorflow-2.22.0*
    verdict: load-error
    message: time_major
    reason: Keras 3 removes LSTM's time_major argument, which Keras 2 always saves.
  - cells:
      - keras-lstm/keras/tensorflow-2.18.1/tensorflow-2.22.0*
      - keras-lstm/keras-h5/tensorflow-2.18.1/tensorflow-2.22.0*
    verdict: load-error
    message: OrthogonalInitializer
    reason: Keras 3.16 refuses the name under which Keras 3.6 saves an LSTM's default initializer.
  - cells:
      - keras-convnet/keras/tensorflow-2.22.0/tensorflow-2.18.1
      - keras-convnet/keras-h5/tensorflow-2.22.0/tensorflow-2.18.1
    verdict: load-error
    message: unexpected keyword argument 'input_axes'
    reason: Keras 3.16 saves GlorotUniform with an input_axes argument, which 3.6 does not have.
  - cells:
      - keras-lstm/keras/tensorflow-2.22.0/tensorflow-2.18.1
      - keras-lstm/keras-h5/tensorflow-2.22.0/tensorflow-2.18.1
    verdict: load-error
    message: quantization_config
    reason: Keras 3.16 saves Embedding with a quantization_config argument, which 3.6 does not have.

  - cells: "torch-transformer/torchscript/torch-2.*/torch-1.13.1"
    verdict: load-error
    message: aten::scaled_dot_product_attention
    reason: PyTorch 2 scripts attention with an operator that 1.13 does not have.

  - cells:
      - onnx-classifier/onnx/onnxruntime-1.20.1/onnxruntime-1.14.1
      - onnx-classifier/onnx/onnxruntime-1.32.0/onnxruntime-1.14.1
      - onnx-classifier/onnx/onnxruntime-1.32.0/onnxruntime-1.20.1
    verdict: load-error
    message: Unsupported model IR version
    reason: onnx stamps its newest IR version on every model, and older runtimes refuse it unread.
  - cells: "torch-to-onnx/*exporter=dynamo*/onnxruntime-1.14.1"
    verdict: load-error
    message: Unsupported model IR version
    reason: The dynamo exporter writes IR version 10 for any opset, and ONNX Runtime 1.14 stops at 8.
