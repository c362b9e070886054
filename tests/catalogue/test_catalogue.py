"""A version is all that a user writes: one release from each row of the catalogue must work."""

import pytest
from packaging.specifiers import SpecifierSet

from crossload.catalogue.frameworks import FRAMEWORKS

# In the order of the rows.
RELEASES = {
    "mxnet": "1.3.1 1.6.0 1.8.0 1.9.0",
    "tensorflow": "2.2.3 2.4.4 2.6.5 2.9.3 2.13.1 2.16.2 2.17.1 2.18.0 2.19.1 2.20.0 2.21.0",
    "torch": "1.10.2 1.12.1 2.1.2 2.6.0 2.14.1",
    "onnxruntime": "1.10.0 1.12.1 1.14.0 1.16.3 1.17.3 1.19.2 1.22.1 1.23.2 1.26.0 1.32.0",
    "onnx": "1.16.2 1.20.1",
    "caffe2": "1.8.0",
    "tf2onnx": "1.5.4 1.16.1 1.17.0",
    "tvm": "0.25.0.post1 0.26.0",
    "scikit-learn": "0.21.3 0.24.2 1.1.3 1.2.2 1.5.2",
    "xgboost": "0.90 1.7.6 3.0.5",
    "lightgbm": "2.2.3 3.3.5 4.6.0",
    "catboost": "1.1.1 1.2.5 1.2.10",
    "paddlepaddle": "3.3.1",
    "mindspore": "2.10.0",
    "pandas": "1.5.3 2.2.3",
    "numpy": "1.16.6 1.21.6 1.23.5 2.0.2 2.5.4",
}
HEAD = """\
import pickle
import numpy as np

X = np.random.RandomState(0).normal(size=(64, 4)).astype("float32")

def inputs():
    return {"x": X}
"""
PICKLED = """
def save(model, path):
    with open(path + "/model", "wb") as file:
        pickle.dump(model, file)

def load(path):
    with open(path + "/model", "rb") as file:
        return pickle.load(file)
"""
RECIPES = {
    "mxnet": """
import mxnet as mx

def skeleton():
    model = mx.gluon.nn.Dense(2)
    model.initialize()
    return model

def build():
    try:
        mx.nd.load("absent")
    except mx.MXNetError:  # It must be raised, and not abort the process.
        return skeleton()
""",
    "tensorflow": """
from tensorflow import keras

def skeleton():
    return keras.Sequential([keras.Input((4,)), keras.layers.Dense(2)])

build = skeleton
""",
    "torch": """
import torch

def skeleton():
    return torch.nn.Linear(4, 2)

build = skeleton
""",
    "onnxruntime": """
from onnx import helper

def build():
    x, y = (helper.make_tensor_value_info(name, 1, X.shape) for name in "xy")
    graph = helper.make_graph([helper.make_node("Tanh", ["x"], ["y"])], "net", [x], [y])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)])
""",
    "scikit-learn": """
from sklearn.linear_model import Ridge

def build():
    return Ridge().fit(X, X[:, 0])

def infer(model, inputs):
    return model.predict(inputs["x"])
""",
    "xgboost": """
import xgboost

def build():
    return xgboost.train({}, xgboost.DMatrix(X, X[:, 0]))

def infer(model, inputs):
    return model.predict(xgboost.DMatrix(inputs["x"]))
""",
    "lightgbm": """
import lightgbm

def build():
    return lightgbm.train({}, lightgbm.Dataset(X, X[:, 0].copy()))

def infer(model, inputs):
    return model.predict(inputs["x"])
""",
    "catboost": """
import catboost

def build():
    return catboost.CatBoostRegressor(5, verbose=0, allow_writing_files=False).fit(X, X[:, 0])
""",
    "paddlepaddle": """
import paddle

def build():
    return X[:4].copy()

def infer(model, inputs):
    return paddle.matmul(paddle.to_tensor(inputs["x"]), paddle.to_tensor(model)).numpy()
""",
    "mindspore": """
import mindspore

def skeleton():
    return mindspore.nn.Dense(4, 2)

build = skeleton
""",
    "pandas": """
import pandas

def build():
    return pandas.Series(X[0])

def infer(model, inputs):
    return pandas.DataFrame(inputs["x"]).dot(model)
""",
    "numpy": """
def build():
    return X[:4].copy()

def infer(model, inputs):
    return inputs["x"].dot(model)
""",
}
RECIPES |= dict.fromkeys(("onnx", "caffe2", "tvm"), RECIPES["onnxruntime"])
RECIPES["tf2onnx"] = RECIPES["tensorflow"] + "import tf2onnx"
# It has no format to save, so it compiles one.
CONVERT = {"tvm": "convert: {to: tvm}, "}
FORMATS = {
    **dict.fromkeys(("onnx", "caffe2", "tvm"), "onnx"),
    "tf2onnx": "keras-h5",
    "mxnet": "gluon-parameters",
    "tensorflow": "keras-h5, keras-weights, saved-model",
    "torch": "torch-state-dict, torch-module, torchscript",
    "onnxruntime": "onnx",
    "mindspore": "mindspore-checkpoint",
    "catboost": "catboost, pickle",
}


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_every_row_is_tried(name):
    rows = [SpecifierSet(row["versions"]) for row in FRAMEWORKS[name].releases]
    used = [next(n for n, row in enumerate(rows) if v in row) for v in RELEASES[name].split()]
    assert used == list(range(len(rows)))


@pytest.mark.parametrize(
    ("name", "version"), [(name, v) for name, listed in RELEASES.items() for v in listed.split()]
)
def test_a_release_matches_itself(new_project, free_disk, name, version):
    matches_itself(new_project(own_locks=True), free_disk, name, version)


@pytest.mark.parametrize(
    "name", [name for name, f in FRAMEWORKS.items() if any("preload" in row for row in f.system)]
)
def test_system_libraries_come_from_the_lock(new_project, free_disk, daemon, name):
    """The host has them too, so only an image can show it."""
    matches_itself(
        new_project("docker", own_locks=True), free_disk, name, RELEASES[name].split()[-1]
    )


def matches_itself(project, free_disk, name, version):
    project.write("net.py", HEAD + RECIPES[name] + ("" if name in FORMATS else PICKLED))
    case = f"recipe: net.py, formats: [{FORMATS.get(name, '')}], writers: '*', readers: '*'"
    case = CONVERT.get(name, "") + case
    matrix = f"environments: {{{name}: {{versions: {version}}}}}\ncases: {{a: {{{case}}}}}"
    project.write("matrix.yaml", matrix)
    run = project("run")
    free_disk()
    assert run.status == 0, run
