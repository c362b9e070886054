"""Real frameworks, with a reader whose inputs differ in their last place, or by much more."""

import json

import pytest

HEAD = """\
import os
import pickle
import numpy as np

def inputs():
    return {"x": 1e4 * np.random.RandomState(0).normal(size=(300, 32)).astype("float32")}

def infer(model, inputs):
    x = inputs["x"]
    if os.environ.get("ROLE") == "rounds":
        x = np.nextafter(x, np.float32(np.inf))
    if os.environ.get("ROLE") == "changes":
        x[7] *= 1.0002
    return {"y": np.asarray(call(model, x))}

def save(model, path): pickle.dump(model, open(path + "/m", "wb"))
def load(path): return pickle.load(open(path + "/m", "rb"))
"""
SKLEARN = """
from sklearn import ensemble, kernel_ridge, linear_model, pipeline, preprocessing

def fit(model):
    x = np.random.normal(size=(99, 32)).astype("float32")
    return model.fit(x, x @ np.random.normal(size=(32, 4)).astype("float32"))

def build():
    return fit(pipeline.make_pipeline(preprocessing.MaxAbsScaler(), linear_model.Ridge()))

def call(model, x): return model.predict(x)
"""
KERNEL = "def build(): return fit(kernel_ridge.KernelRidge())"
WITH_TREES = """
def build(): return {"a": fit(linear_model.Ridge()), "b": fit(ensemble.ExtraTreesRegressor(2))}
def call(model, x): return model["a"].predict(x)
"""
ONNX = """
import onnx, onnxruntime
from onnx import helper, numpy_helper

def build():
    weights = numpy_helper.from_array(np.random.normal(size=(32, 4)).astype("f"), "w")
    ends = ([helper.make_tensor_value_info(name, 1, None)] for name in "xy")
    graph = helper.make_graph([helper.make_node("MatMul", "xw", "y")], "g", *ends, [weights])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)

def call(model, x):
    if isinstance(model, onnx.ModelProto):
        model = onnxruntime.InferenceSession(model.SerializeToString())
    return (model[0] if isinstance(model, list) else model).run(None, {"x": x})[0]
"""
EXTERNAL = """
def save(model, path):
    onnx.save(model, path + "/m", save_as_external_data=True, location="w", size_threshold=0)
def load(path): return [onnxruntime.InferenceSession(path + "/m")]
"""
ONNX_ML = """
def build():
    weights = np.random.normal(size=128).tolist()
    node = helper.make_node(
        "LinearRegressor", "x", "y", domain="ai.onnx.ml", coefficients=weights, targets=4
    )
    ends = ([helper.make_tensor_value_info(name, 1, [None, None])] for name in "xy")
    sets = [helper.make_opsetid("", 13), helper.make_opsetid("ai.onnx.ml", 1)]
    graph = helper.make_graph([node], "g", *ends)
    return helper.make_model(graph, opset_imports=sets, ir_version=8)
"""
TORCH = """
import torch
def build(): return torch.nn.Sequential(torch.nn.Linear(32, 32), torch.nn.Linear(32, 4))
def call(model, x):
    model = model.module() if hasattr(model, "graph_signature") else model
    return model(torch.from_numpy(x)).detach()
"""
SCRIPTED = """
def save(model, path): torch.jit.script(model).save(path + "/m")
def load(path): return torch.jit.load(path + "/m")
"""
EXPORTED = """
def save(model, path):
    torch.export.save(torch.export.export(model, (torch.ones(300, 32),)), path + "/m.pt2")
def load(path): return torch.export.load(path + "/m.pt2")
"""
KERAS = """
import tensorflow as tf
def build(): return tf.keras.Sequential([tf.keras.Input((32,)), tf.keras.layers.Dense(4)])
def call(model, x): return getattr(model, "serve", model)(x)
def save(model, path): model.save(path + "/m.keras")
def load(path): return tf.keras.models.load_model(path + "/m.keras")
"""
SAVED_MODEL = """
def save(model, path): model.export(path + "/m")
def load(path): return tf.saved_model.load(path + "/m")
"""
MODULE = """
class Net(tf.Module):
    def __init__(self): self.w = tf.Variable(np.random.normal(size=(32, 4)).astype("f"))
    @tf.function
    def __call__(self, x): return x @ self.w
def build(): return Net()
def save(model, path): tf.saved_model.save(model, path + "/m")
"""
SESSION = """
v1 = tf.compat.v1
def session(weights):
    with tf.Graph().as_default():
        tf.matmul(v1.placeholder("float32", name="x"), HELD(weights), name="y")
        made = v1.Session()
        made.run(v1.global_variables_initializer())
        return made
def build(): return session(W)
def save(model, path): np.save(path + "/m", W)
def load(path): return session(np.load(path + "/m.npy"))
def call(model, x): return model.run("y:0", {"x:0": x})
W = np.random.RandomState(1).normal(size=(32, 4)).astype("f")
"""
OTHERS = {
    "onnxruntime==1.32.0, onnx": {"proto": ONNX, "beside": ONNX + EXTERNAL, "ml": ONNX + ONNX_ML},
    "torch==2.14.1": {"module": TORCH, "script": TORCH + SCRIPTED, "export": TORCH + EXPORTED},
    "tensorflow==2.22.0": {
        "model": KERAS,
        "saved": KERAS + SAVED_MODEL,
        "module": KERAS + SAVED_MODEL + MODULE,
        "session": KERAS + SESSION + "HELD = v1.Variable",
        "frozen": KERAS + SESSION + "HELD = tf.constant",
    },
}


def write(project, packages, recipes, readers="[e-rounds, e-changes]"):
    for name, recipe in recipes.items():
        project.write(f"net_{name}.py", HEAD + recipe)
    variants = ", ".join(f"{n}: {{variables: {{ROLE: {n}}}}}" for n in ("rounds", "changes"))
    cases = "".join(f"  {name}: {{recipe: net_{name}.py}}\n" for name in recipes)
    project.write(
        "matrix.yaml",
        f"environments: {{e: {{packages: [{packages}], variants: {{{variants}}}}}}}\n"
        f"defaults: {{writers: e, readers: {readers}}}\ncases:\n{cases}",
    )
    return project


def assert_told_apart(run, names):
    for name in names:
        rounds, changes = (run.cells[f"{name}/custom/e/e-{n}"] for n in ("rounds", "changes"))
        assert (rounds["verdict"], rounds["rounding"]) == ("match", True), (name, run)
        assert (changes["verdict"], changes["floor_ratio"] > 8) == ("mismatch", True), (name, run)


def test_a_linear_model_is_held_to_its_floor_unless_there_are_trees(new_project):
    recipes = {"linear": SKLEARN, "trees": SKLEARN + WITH_TREES}
    run = write(new_project(own_locks=True), "scikit-learn==1.5.2", recipes)("run")
    assert_told_apart(run, ["linear"])
    trees = run.cells["trees/custom/e/e-rounds"]
    assert (trees["verdict"], trees["floor_ratio"]) == ("mismatch", None)


@pytest.mark.thorough
@pytest.mark.parametrize("packages", [*OTHERS, "scikit-learn==1.5.2"])
def test_each_kind_of_model_has_a_floor(new_project, packages):
    recipes = OTHERS.get(packages, {"kernel": SKLEARN + KERNEL})
    assert_told_apart(write(new_project(own_locks=True), packages, recipes)("run"), recipes)


@pytest.mark.thorough
def test_explain_blames_no_layer_for_its_own_noise(new_project):
    # The first layer subtracts large numbers, so its rounding is large beside its values.
    code = """
def inputs(): return {"x": 3000 + np.random.normal(size=(300, 32)).astype("float32")}
def build():
    steps = preprocessing.StandardScaler(), linear_model.Ridge()
    x = inputs()["x"]
    model = pipeline.make_pipeline(*steps).fit(x, x[:, :4] - 3000)
    model[0].mean_ = model[0].mean_.astype("float32")
    return model
def load(path):
    model = pickle.load(open(path + "/m", "rb"))
    if os.environ.get("ROLE") == "changes":
        model[-1].coef_ *= 1.1
    return model
def infer(model, inputs):
    x = inputs["x"]
    return model.predict(np.nextafter(x, np.float32(0)) if os.environ.get("ROLE") else x)
"""
    project = new_project(own_locks=True)
    write(project, "scikit-learn==1.5.2", {"a": SKLEARN + code})
    rounds, changes = (
        json.loads(project("explain", f"a/custom/e/e-{name}", "--json").stdout)
        for name in ("rounds", "changes")
    )
    assert (rounds["verdict"], rounds["rounding"]) == ("match", True)
    first = changes["layers"][0]
    assert (first["max_abs"] > 1e-4, first["floor"] > 1e-4) == (True, True)
    assert changes["first_divergence"] == "ridge"
    assert "noise floor" in project("explain", "a/custom/e/e-changes").stdout
