"""A slice of the Keras suite between Keras 2 and 3, against a script that knows no crossload."""

import json
import subprocess

import pytest

from support import python_of


def release(tensorflow, keras):
    packages = [f"tensorflow-cpu=={tensorflow}", f"keras=={keras}", "numpy==1.26.4"]
    return {"python": "3.10", "packages": packages}


ENVIRONMENTS = {"old": release("2.15.1", "2.15.0"), "new": release("2.18.0", "3.8.0")}
HARD_SIGMOID = "Activation-activation-hard_sigmoid"
UPGRADED = {
    "keras-h5": ["Dense", "LSTM", HARD_SIGMOID, "SGD-loss-mse"],
    "keras": ["Adam"],
    "saved-model": [HARD_SIGMOID, "MultiHeadAttention", "TextVectorization"],
}
# The first run saves. The second says what became of each file.
PLAIN = """
import inspect, json, os
import numpy as np
from tensorflow import keras

x = np.linspace(-3, 3, 48, dtype="float32").reshape(2, 4, 6)
verdicts = {}
for name, layer, loss in [
    ("Dense", keras.layers.Dense(4), None),
    ("LSTM", keras.layers.LSTM(4), None),
    ("Activation-activation-hard_sigmoid", keras.layers.Activation("hard_sigmoid"), None),
    ("SGD-loss-mse", keras.layers.Dense(4), "mse"),
]:
    if not os.path.exists(name + ".h5"):
        model = keras.Sequential([keras.Input((4, 6)), layer])
        if loss:
            model.compile("sgd", loss)
        model.save(name + ".h5")
        np.save(name, model(x))
    try:
        model = keras.models.load_model(name + ".h5")
    except Exception:
        verdicts[name] = "load-error"
        continue
    is_close = np.allclose(model(x), np.load(name + ".npy"), 1e-5, 1e-5)
    verdicts[name] = "match" if is_close else "mismatch"

classes = {found for _, found in inspect.getmembers(keras.layers, inspect.isclass)}
layers = [
    [name for name in dir(keras.layers) if getattr(keras.layers, name) is cls]
    for cls in classes
    if issubclass(cls, keras.layers.Layer)
]
print(json.dumps({"verdicts": verdicts, "layers": layers}))
"""


def write_matrix(project, cases):
    suite = {"suite": "keras", "writers": "old", "readers": "new"}
    cases = {name: suite | case for name, case in cases.items()}
    project.write("matrix.yaml", json.dumps({"environments": ENVIRONMENTS, "cases": cases}))


@pytest.fixture(scope="module")
def project(large_project):
    return large_project()


@pytest.fixture(scope="module")
def cells(project):
    """By member, format, writer and reader."""
    cases = {name: {"formats": [name], "include": names} for name, names in UPGRADED.items()}
    back = {"writers": "new", "readers": "old", "rollback": True}
    cases["back"] = {**back, "formats": ["keras-h5", "saved-model"], "include": ["Conv2D"]}
    write_matrix(project, cases)
    found = project("run").cells.values()
    return {(c["member"]["name"], c["format"], c["writer"], c["reader"]): c for c in found}


@pytest.fixture(scope="module")
def plain(project, cells, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    (folder / "plain.py").write_text(PLAIN)
    return {
        name: json.loads(
            subprocess.check_output([python_of(project, name), "plain.py"], cwd=folder)
        )
        for name in ENVIRONMENTS
    }


def test_each_member_matches_in_its_own_writer(cells):
    controls = [cell["verdict"] for cell in cells.values() if cell["direction"] == "same"]
    assert controls == ["match"] * 10


def test_the_verdicts_are_those_of_a_plain_script(cells, plain):
    found = {
        name: cells[name, "keras-h5", "old", "new"]["verdict"] for name in UPGRADED["keras-h5"]
    }
    assert found == plain["new"]["verdicts"]
    # Keras 3 gave this activation another slope, and says nothing of it.
    assert (found["Dense"], found[HARD_SIGMOID]) == ("match", "mismatch")


@pytest.mark.parametrize(
    ("member", "writer", "reader", "cause"),
    [
        ("LSTM", "old", "new", "time_major"),
        ("SGD-loss-mse", "old", "new", "'mse'"),
        ("Conv2D", "new", "old", "batch_shape"),
    ],
)
def test_it_finds_the_known_breaks_of_hdf5(cells, member, writer, reader, cause):
    cell = cells[member, "keras-h5", writer, reader]
    assert cell["verdict"] == "load-error"
    assert cause in cell["message"]


def test_a_saved_model_holds_its_own_arithmetic(cells):
    assert {c["verdict"] for c in cells.values() if c["format"] == "saved-model"} == {"match"}


def test_an_optimizer_goes_on_training(cells):
    assert "resume" in cells["Adam", "keras", "old", "old"]["scope"]["ran"]


@pytest.mark.parametrize("writer", ENVIRONMENTS)
def test_it_lists_every_public_layer_and_leaves_out_under_a_tenth(project, plain, writer):
    write_matrix(project, {"all": {"writers": writer, "readers": writer}})
    members = [cell["member"] for cell in json.loads(project("plan", "--json").stdout)["cells"]]
    listed = {member["subject"] for member in members}
    built = {member["subject"] for member in members if not member["left_out"]}
    layers = plain[writer]["layers"]
    assert [names for names in layers if listed.isdisjoint(names)] == []
    assert sum(not built.isdisjoint(names) for names in layers) >= 0.9 * len(layers)
    assert {"activations.relu", "activations.gelu", "Adam", "RMSprop"} <= built
