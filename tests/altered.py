"""Models of three layers, in which a reader alters the weights of the middle one as it loads."""

import json

HEAD = """\
import os
import numpy as np

def inputs():
    return {"x": np.random.normal(size=(8, 4)).astype("float32")}

"""
TAIL = """
def load(path):
    model = read(path)
    if os.environ.get("ALTER"):
        model = alter(model) or model
    return model
"""
SKLEARN = """
import pickle
from sklearn import decomposition, linear_model, pipeline, preprocessing

def build():
    x = np.random.normal(size=(64, 4))
    steps = preprocessing.StandardScaler(), decomposition.PCA(3), linear_model.LogisticRegression()
    return pipeline.make_pipeline(*steps).fit(x, x[:, 0] > 0)

def save(model, path): pickle.dump(model, open(path + "/m", "wb"))
def read(path): return pickle.load(open(path + "/m", "rb"))
def alter(model): model["pca"].components_ *= 1.1
"""
ONNX = """
import onnx, onnxruntime
from onnx import helper
from onnx.numpy_helper import from_array

def build():
    names = ["x", "first", "middle", "last"]
    weights = [from_array(np.random.rand(4, 4).astype("f"), n + ".w") for n in names[1:]]
    nodes = [helper.make_node("MatMul", [a, b + ".w"], [b], b) for a, b in zip(names, names[1:])]
    ends = ([helper.make_tensor_value_info(name, 1, [8, 4])] for name in ("x", "last"))
    graph = helper.make_graph(nodes, "g", *ends, weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)

def save(model, path): onnx.save(model, path + "/m")
def read(path): return onnx.load(path + "/m")
def alter(model): model.graph.initializer[1].raw_data = np.ones(16, "f").tobytes()
"""
MODULE = """
import mxnet as mx

def build():
    net = mx.sym.var("x")
    for name in ("first", "middle", "last"):
        net = mx.sym.FullyConnected(net, num_hidden=4, name=name)
        net = mx.sym.BatchNorm(net, name=name + "_norm")
    model = mx.mod.Module(mx.sym.SoftmaxOutput(net, name="softmax"), ["x"])
    model.bind([("x", (8, 4))], [("softmax_label", (8,))])
    model.init_params(mx.init.Uniform(1))
    return model

def save(model, path): model.save_checkpoint(path + "/m", 0)
def read(path): return mx.mod.Module.load(path + "/m", 0, data_names=["x"])
def alter(model): model._arg_params["middle_weight"] *= 2
"""
GLUON = """
import mxnet as mx

def build():
    model = mx.gluon.nn.HybridSequential()
    model.add(*(mx.gluon.nn.Dense(4, prefix=name + "_") for name in ("first", "middle", "last")))
    model.initialize(mx.init.Uniform(1))
    model.hybridize()
    model(mx.nd.ones((8, 4)))
    return model

def alter(model):
    weight = model.collect_params()["middle_weight"]
    weight.set_data(weight.data() * 2)
"""
EXPORT = """
def save(model, path): model.export(path + "/m")
def read(path):
    return mx.gluon.SymbolBlock.imports(path + "/m-symbol.json", ["data"], path + "/m-0000.params")
"""
PARAMETERS = """
def save(model, path): model.save_parameters(path + "/m")
def read(path):
    model = build()
    model.load_parameters(path + "/m")
    return model
"""
TORCH = """
import torch
from torch import nn

def build():
    middle = nn.Sequential(nn.Linear(4, 4), nn.ReLU(True))
    return nn.Sequential(nn.Linear(4, 4), middle, nn.Linear(4, 4))

def save(model, path): torch.save(model, path + "/m")
def read(path): return torch.load(path + "/m", weights_only=False)
def alter(model): model[1][0].weight.data *= 2
"""
KERAS = """
from tensorflow import keras

def build():
    layers = (keras.layers.Dense(4, name=name) for name in ("first", "middle", "last"))
    return keras.Sequential([keras.Input((4,)), *layers])

def save(model, path): model.save(path + "/m.keras")
def read(path): return keras.models.load_model(path + "/m.keras")
def alter(model): model.layers[1].set_weights([w * 2 for w in model.layers[1].get_weights()])
"""
PREDICT = 'def infer(model, inputs): return model.predict(inputs["x"], batch_size=3, verbose=0)\n'
# The packages, the recipe, the layer and its weight.
MODELS = {
    "scikit-learn": ("scikit-learn==1.5.2", SKLEARN, "pca", "pca.components_"),
    "onnx": ("onnxruntime==1.32.0, onnx", ONNX, "middle", "middle.w"),
    "mxnet-module": ("mxnet==1.9.1", MODULE, "middle", "middle_weight"),
    "mxnet-export": ("mxnet==1.9.1", GLUON + EXPORT, "middle_fwd", "middle_weight"),
    "mxnet-gluon": ("mxnet==1.9.1", GLUON + PARAMETERS, "1", "1.weight"),
    "torch": ("torch==2.14.1", TORCH, "1.0", "1.0.weight"),
    "keras-2": ("tensorflow==2.15.1", KERAS, "middle", "middle.kernel"),
    "keras-2-predict": ("tensorflow==2.15.1", KERAS + PREDICT, "middle", "middle.kernel"),
    "keras-3": ("tensorflow==2.22.0", KERAS, "middle", "middle.kernel"),
    "keras-3-predict": ("tensorflow==2.22.0", KERAS + PREDICT, "middle", "middle.kernel"),
}
TREES = (
    HEAD
    + """
from sklearn.tree import DecisionTreeRegressor

def build():
    x = np.random.normal(size=(64, 4))
    return DecisionTreeRegressor().fit(x, x[:, 0])
"""
)
BOOSTER = (
    HEAD
    + """
import xgboost

def build():
    x = np.random.normal(size=(64, 4))
    return xgboost.train({}, xgboost.DMatrix(x, x[:, 0]), 3)

def save(model, path): model.save_model(path + "/model.deprecated")
def load(path): return xgboost.Booster(model_file=path + "/model.deprecated")
"""
)


def project_for(project, name, everywhere=False):
    packages, recipe, _, _ = MODELS[name]
    project.write("net.py", HEAD + recipe + TAIL)
    variables = "variables: {ALTER: 1}"
    project.write(
        "matrix.yaml",
        f"environments: {{e: {{packages: [{packages}], variants: {{altered: {{{variables}}}}}, "
        f"{variables * everywhere}}}}}\n"
        "cases: {a: {recipe: net.py, writers: e, readers: e-altered}}",
    )
    return project


def is_found(project, name, everywhere=False):
    run = project_for(project, name, everywhere)("explain", "a/custom/e/e-altered", "--json")
    found, (_, _, layer, weight) = json.loads(run.stdout), MODELS[name]
    assert (found["first_divergence"], list(found["weights"])) == (layer, [weight]), found
    assert (found["deterministic"], found["disappears"]) == (True, False)
    assert (found["layers"][0]["max_abs"], found["layers"][-1]["diverges"]) == (0, True)
