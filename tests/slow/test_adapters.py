"""The PyTorch and TensorFlow adapters, beyond what the default matrix asks of them."""

import pytest

TORCH = """\
import numpy as np
import torch

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.frozen, self.head = torch.nn.Linear(3, 3), torch.nn.Linear(3, 2)
        self.register_buffer("shift", torch.full((2,), 2.0))
        self.register_buffer("unsaved", torch.full((2,), 3.0), persistent=False)

    def forward(self, a, b):
        y = self.head(self.frozen(a - b)) * self.unsaved + self.shift
        return {"y": y, "half": y.to(torch.bfloat16)}

def inputs():
    return {name: np.random.normal(size=(4, 3)).astype("float32") for name in "ab"}

skeleton = build = Net
"""
TORCH_SKIPS = """
def load(path):
    model, weights = skeleton(), torch.load(path + "/model.pt")
    model.load_state_dict({{k: v for k, v in weights.items() if "{}" not in k}}, strict=False)
    return model
"""
KERAS = """\
import numpy as np
from tensorflow import keras

def inputs():
    return {name: np.random.normal(size=(4, 3)).astype("float32") for name in "ab"}

def skeleton():
    keras.utils.set_random_seed(0)
    a, b = (keras.Input((3,), name=name) for name in "ab")
    hidden = keras.layers.Dense(3, name="frozen")(keras.layers.Subtract()([a, b]))
    y = keras.layers.Dense(2, name="head")(hidden)
    return keras.Model(GIVEN, {"y": y, "hidden": hidden})

build = skeleton
"""
KERAS_SKIPS = """
def save(model, path):
    np.savez(path + "/head.npz", *model.get_layer("head").get_weights())

def load(path):
    model = skeleton()
    model.get_layer("head").set_weights(list(np.load(path + "/head.npz").values()))
    return model
"""


def verdicts(project, family, version, cases):
    """The verdicts of each case, given as its recipe and its formats."""
    lines = [f"environments: {{{family}: {{versions: {version}}}}}", "cases:"]
    for name, (recipe, formats) in cases.items():
        project.write(f"{name}.py", recipe)
        settings = f"recipe: {name}.py, formats: [{formats}], writers: '*', readers: '*'"
        lines.append(f"  {name}: {{{settings}}}")
    project.write("matrix.yaml", "\n".join(lines))
    run = project("run")
    return {n: {c["verdict"] for c in run.cells.values() if c["case"] == n} for n in cases}


@pytest.mark.parametrize(
    "version", ["1.13.1", pytest.param("2.14.1", marks=pytest.mark.also_in_ci)]
)
def test_torch(new_project, version):
    cases = {
        "sound": (TORCH, "torch-state-dict, torch-module, torchscript"),
        "skips_weight": (TORCH + TORCH_SKIPS.format("frozen"), "torch-state-dict"),
        "skips_buffer": (TORCH + TORCH_SKIPS.format("shift"), "torch-state-dict"),
    }
    project = new_project()
    assert verdicts(project, "torch", version, cases) == {
        "sound": {"match"},
        "skips_weight": {"mismatch"},
        "skips_buffer": {"mismatch"},
    }
    assert "half, bfloat16 (4, 2)" in project("report").stdout


@pytest.mark.parametrize(
    "version", ["2.15.1", pytest.param("2.22.0", marks=pytest.mark.also_in_ci)]
)
def test_tensorflow(new_project, version):
    formats = "keras, keras-h5, keras-weights, saved-model"
    cases = {
        "by_order": (KERAS.replace("GIVEN", "[a, b]"), formats),
        "by_name": (KERAS.replace("GIVEN", "{'b': b, 'a': a}"), formats),
        "skips_layer": (KERAS.replace("GIVEN", "[a, b]") + KERAS_SKIPS, "custom"),
    }
    assert verdicts(new_project(), "tensorflow", version, cases) == {
        "by_order": {"match"},
        "by_name": {"match"},
        "skips_layer": {"mismatch"},
    }
