# Can the wheel in dist/ run every operator test as the last three releases do?
environments:
  onnxruntime: {versions: {last: 3}}
  # For a nightly: pip download --pre --no-deps --dest dist --index-url INDEX onnxruntime
  candidate: {python: "3.12", packages: ./dist/onnxruntime-*.whl}

cases:
  all: {suite: onnx, writers: onnxruntime, readers: candidate}
