# What `nox -s atlas` runs. README.md says how long it takes.
environments:
  scikit-learn: {versions: [1.2.2, 1.3.2, 1.4.2, 1.5.2, 1.6.1, 1.7.2, 1.8.0, 1.9.1, 1.10.0]}
  onnxruntime: {versions: [1.20.1, 1.23.2, 1.32.0]}

cases:
  sklearn: {suite: scikit-learn, writers: scikit-learn, readers: scikit-learn}
  onnx: {suite: onnx, writers: onnxruntime, readers: onnxruntime}
