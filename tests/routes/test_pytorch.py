"""PyTorch to ONNX and to TVM."""

import json

import pytest
import requests

TORCH = ["torch==2.14.1", "onnx", "onnxscript", "safetensors"]
# TVM 0.27 takes numpy 2.6's scalars for tensors, and then cannot compile a convolution.
BESIDE_TVM = ["torch==2.14.1", "safetensors", "numpy<2.6"]
TVM = {"versions": "0.27.0.post1", "python": "3.13", "packages": BESIDE_TVM}
BOTH = {"to": "onnx", "exporter": ["dynamo", "torchscript"]}


@pytest.fixture(scope="module")
def saved(save):
    return save("pytorch.py", TORCH, ["onnxruntime==1.32.0"], tvm=TVM)


def test_both_exporters(saved):
    assert saved.converts("own-[mws]*", BOTH, "new", code="train.py") == {"match": 6}
    assert saved.converts("exported.pt2", BOTH | {"exporter": "dynamo"}, "new") == {"match": 1}
    assert saved.converts("graph-[st]*", BOTH | {"exporter": "torchscript"}, "new") == {"match": 2}


def test_pytorch_1(save):
    saved = save(
        "pytorch.py", ["torch==1.13.1", "onnx", "safetensors==0.4.5"], ["onnxruntime==1.32.0"]
    )
    assert saved.converts("own-module.pt", BOTH, "new", code="train.py") == {
        "match": 1,
        "convert-error": 1,
    }


def test_to_tvm(saved):
    step = {"to": "tvm", "in": "tvm"}
    assert saved.converts("own-[mw]*", step, "tvm", code="train.py") == {"match": 2}


RESNET = """\
import timm

def skeleton():
    return timm.create_model("resnet18")
"""


def test_pretrained_resnet_18_on_photographs(large_project):
    project = large_project()
    url = "https://huggingface.co/timm/resnet18.a1_in1k/resolve/main/model.safetensors"
    (response := requests.get(url, timeout=300)).raise_for_status()
    (project.root / "resnet18.safetensors").write_bytes(response.content)
    project.write(
        "resnet.py",
        RESNET
        + """
def inputs():
    import numpy as np
    from PIL import Image
    from sklearn.datasets import load_sample_images

    squares = [photo[:, 106:533] for photo in load_sample_images().images]
    photos = [Image.fromarray(square).resize((224, 224)) for square in squares]
    scaled = (np.stack(photos) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return {"x": scaled.transpose(0, 3, 1, 2).astype("float32")}
""",
    )
    export = {"to": "onnx", "exporter": "torchscript", "opset": 17}
    compiled = {"to": "tvm", "in": "tvm", "shapes": {"x": [1, 3, 224, 224]}}
    matrix = {
        "environments": {
            "timm": {"packages": ["torch==2.6.0", "timm", "onnx==1.17.0", "scikit-learn"]},
            "onnxruntime": {"versions": ["1.14.1", "1.20.1", "1.32.0"]},
            "tvm": {"versions": "0.27.0.post1"},
        },
        "defaults": {"model": "resnet18.safetensors", "recipe": "resnet.py", "writers": "timm"},
        "cases": {
            "exported": {"convert": export, "readers": "onnxruntime"},
            "compiled": {"convert": [export, compiled], "readers": "tvm"},
        },
    }
    project.write("matrix.yaml", json.dumps(matrix))
    run = project("run", "--perf", "perf.csv")
    print((project.root / "perf.csv").read_text(), [c["max_abs"] for c in run.cells.values()])
    assert [(c["verdict"], c["weak"]) for c in run.cells.values()] == [("match", False)] * 6
