"""TensorFlow to ONNX, to TFLite, and from there to TVM."""

import pytest

ORT = ["onnxruntime==1.32.0"]
ON_1 = {
    "python": "3.7",
    "packages": ["tf2onnx==1.16.1", "tensorflow==1.15.5", "onnx==1.14.1", "packaging"],
}
TO_ONNX = {"to": "onnx", "in": "tf2onnx"}


@pytest.fixture(scope="module")
def first(save):
    return save("tensorflow_1.py", ON_1, ORT, tf2onnx={"versions": ["1.5.4", "1.16.1", "1.17.0"]})


@pytest.fixture(scope="module")
def second(save):
    others = {"tf2onnx": {"versions": "1.17.0"}, "tvm": {"versions": "0.27.0.post1"}}
    return save("tensorflow_2.py", ["tensorflow==2.20.0"], ORT, **others)


def test_graphs_on_tensorflow_1_and_2(first):
    step = {"to": "onnx", "in": ["old", "tf2onnx"]}
    assert first.converts("frozen.pb", step, "new") == {"match": 4}
    assert first.converts("checkpoint", step, "new", outputs=["y", "hidden"]) == {"match": 4}
    step["in"] = ["old", "tf2onnx-1.1*"]
    assert first.converts("served", step, "new", tags="serve") == {"match": 3}


def test_keras_on_tensorflow_1(first):
    assert first.converts("dense.h5", {"to": "onnx"}, "new") == {"match": 1}


def test_the_converter_transposes_and_batches(first):
    step = {"to": "onnx", "nchw": True, "shapes": {"x": [2, 8, 8, 1]}}
    assert first.converts("frozen.pb", step, "new") == {"match": 1}
    feed = next(first.project.root.glob("artifacts/models/a/*nchw=true/*/*/feed/0.npy"))
    assert b"(4, 1, 8, 8)" in feed.read_bytes()


def test_keras_2(save):
    saved = save("tensorflow_2.py", ["tensorflow==2.15.1"], ORT, tf2onnx={"versions": "1.16.1"})
    assert saved.converts("keras-*", TO_ONNX | {"opset": [13, 17]}, "new") == {"match": 6}
    assert saved.converts("keras-*", {"to": "tflite"}, "old") == {"match": 3}


def test_keras_3_and_saved_models(second):
    assert second.converts("[ks]*", TO_ONNX, "new") == {"match": 4}
    for model in ("custom.keras", "only.weights.h5"):
        assert second.converts(model, TO_ONNX, "new", code="train.py") == {"match": 1}


def test_tflite_to_onnx(second):
    assert second.converts("lite-float.tflite", TO_ONNX, "new") == {"match": 1}


def test_to_tflite(second):
    assert second.converts("[ks]*", {"to": "tflite"}, "old") == {"match": 4}
    step = {"to": "tflite", "quantize": ["float16", "dynamic", "int8"]}
    assert second.converts("keras-archive.keras", step, "old")["mismatch"] >= 1
    step["tolerance"] = {"cosine": 0.99}
    assert second.converts("keras-archive.keras", step, "old") == {"match": 3}


def test_tflite_to_tvm(second):
    compiled = {"to": "tvm", "in": "tvm"}
    fixed = {"to": "tflite", "shapes": {"images": [1, 8, 8, 1]}}
    assert second.converts("keras-hdf5.h5", [fixed, compiled], "tvm") == {"match": 1}
    fixed |= {"quantize": "int8", "tolerance": {"cosine": 0.99}}
    assert second.converts("keras-hdf5.h5", [fixed, compiled], "tvm") == {"match": 1}
    # Relax cannot import the Reshape that a free batch size gives.
    assert second.converts("lite-float.tflite", compiled, "tvm") == {"convert-error": 1}
