environments:
  mxnet:
    versions: ["1.9.1"]
    devices: [cpu, cuda]
    variants:
      threads: {threads: 2}
      plain: {onednn: false}

cases:
  inception:
    model: model/inception-symbol.json
    inputs: {path: photos, resize: 72, crop: 64, offset: 128, scale: 0.0078125}
    expected: golden.npz
    writers: [mxnet-1.9.1, mxnet-1.9.1-cuda]
    readers: [mxnet, "!*-cuda-*"]
