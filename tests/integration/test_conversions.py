"""Conversions that need no large framework: scikit-learn's, and a recipe's own."""

import csv
import json
import sys

import pytest

ENVIRONMENTS = """\
environments:
  sklearn: {packages: [scikit-learn==1.5.2, skl2onnx==1.17.0, onnx==1.16.2, pandas==2.2.3]}
  onnxruntime: {versions: [1.20.1]}
  onnx: {versions: [1.20.1]}
defaults: {writers: sklearn, readers: onnxruntime}
"""
# Two outputs of one shape, and converters that get them right and wrong.
OWN = """\
import os
import pickle
import numpy as np

def inputs():
    return {"images": np.random.rand(4, 2, 2, 2).astype("float32"), "unused": np.arange(4)}

def build():
    return {"a": np.random.rand(2).astype("float32"), "b": np.random.rand(2).astype("float32")}

def infer(model, inputs):
    return {name: inputs["images"] * weight for name, weight in model.items()}

def resume(model, inputs):
    return model["a"]

def write(model, inputs, path, names, shape=-1):
    import onnx
    from onnx import helper, numpy_helper
    (fed,) = inputs
    def described(name):
        return helper.make_tensor_value_info(name, 1, inputs[fed].shape)
    nodes = [helper.make_node("Mul", [fed, key + "w"], [name]) for key, name in names.items()]
    weights = [numpy_helper.from_array(model[key].reshape(shape), key + "w") for key in names]
    outputs = list(map(described, names.values()))
    graph = helper.make_graph(nodes, "net", [described(fed)], outputs, weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), path)

def sound(model, inputs, path):
    write(model, inputs, path, {"b": "b", "a": "a"})

def drops(model, inputs, path):
    write(model, inputs, path, {"a": "a"})

def swaps(model, inputs, path):
    write(model, inputs, path, {"a": "b", "b": "a"})

def renames(model, inputs, path):
    write(model, inputs, path, {"a": "first", "b": "second"})

def transposes(model, inputs, path):
    write(model, inputs, path, {"a": "first", "b": "second"}, (2, 1, 1))

def rounds(model, inputs, path):
    sound({name: weight * np.float32(1.01) for name, weight in model.items()}, inputs, path)

def raises(model, inputs, path):
    raise NotImplementedError("no such operator")

def crashes(model, inputs, path):
    os.abort()

def peeks(model, inputs, path):
    raise ValueError(sorted(os.listdir(os.path.dirname(os.path.dirname(path)) + "/../in")))

def idles(model, inputs, path):
    pass
"""
NCHW = [0, 3, 1, 2]
STEPS = {
    "sound": ({}, "match", ""),
    "batched": ({"using": "sound", "shapes": {"x": [2, 2, 2, 2]}}, "match", ""),
    "drops": ({}, "mismatch", "missing output: b"),
    "swaps": ({}, "mismatch", "32 of 32 values out of tolerance"),
    "renames": ({}, "mismatch", "pair them under the conversion's `outputs`"),
    "mapped": ({"using": "renames", "outputs": {"a": "first", "b": "second"}}, "match", ""),
    "crossed": ({"using": "renames", "outputs": {"b": "first", "a": "second"}}, "mismatch", ""),
    "transposes": (
        {
            "inputs": {"images": {"name": "x", "transpose": NCHW}},
            "outputs": {
                "a": {"name": "first", "transpose": NCHW},
                "b": {"name": "second", "transpose": NCHW},
            },
        },
        "match",
        "",
    ),
    "rounds": ({}, "mismatch", "values out of tolerance"),
    "lossy": ({"using": "rounds", "tolerance": {"cosine": 0.999}}, "match", "a: cosine similarity"),
    "raises": ({}, "convert-error", "pickle to onnx, in sklearn: convert raised NotImplementedE"),
    "crashes": ({}, "crash", "pickle to onnx, in sklearn: the process was killed by SIGABRT"),
    "peeks": ({}, "convert-error", "['code', 'inputs', 'model']"),
    "idles": ({}, "convert-error", "wrote nothing"),
}


def own_project(project, names):
    project.write("own.py", OWN)
    steps = {n: {"to": "onnx", "using": n, "inputs": {"images": "x"}, **STEPS[n][0]} for n in names}
    cases = {n: {"recipe": "own.py", "formats": "pickle", "convert": s} for n, s in steps.items()}
    project.write("matrix.yaml", f"{ENVIRONMENTS}cases: {json.dumps(cases)}")
    return project


@pytest.fixture(scope="module")
def converted(new_project, runtime):
    cells = own_project(new_project(runtime), STEPS)("run").cells.values()
    return {cell["case"]: cell for cell in cells if "+" in cell["format"]}


@pytest.mark.parametrize("name", STEPS)
@pytest.mark.thorough_in_docker
def test_a_recipes_converter(converted, name):
    _, verdict, said = STEPS[name]
    assert (converted[name]["verdict"], converted[name]["control"]) == (verdict, "match")
    assert said in converted[name]["message"]


@pytest.mark.thorough_in_docker
def test_the_report_names_the_measure(converted):
    assert converted["sound"]["measures"] == dict.fromkeys("ab", "rtol 0.001, atol 1e-05")
    assert converted["lossy"]["measures"]["b"] == "cosine similarity of at least 0.999"


@pytest.mark.thorough
def test_the_stages_one_at_a_time(new_project):
    project = own_project(new_project(), ["sound", "raises"])
    assert "Run `crossload write`" in project("convert").stdout
    assert project("write").status == 0
    assert "Run `crossload convert`" in project("read").stdout
    converting = project("convert")
    assert (converting.status, converting.stdout.splitlines()[-1]) == (
        1,
        "1 of 2 conversions are made.",
    )
    reading = project("read", "--reader", "onnxruntime")
    assert "start sklearn" not in reading.stderr
    assert list(reading.verdicts.values()) == ["match", "convert-error"]
    assert not project("run").started_a_worker

    artifacts = project.root / "artifacts" / "models" / "sound"
    for part in ("inputs", "outputs"):
        original, kept = sorted(artifacts.glob(f"*/*/*/{part}/0.npy"))
        assert original.read_bytes() == kept.read_bytes()


def test_perf(new_project):
    project = own_project(new_project(), ["sound", "raises"])
    project("run", "--perf", "perf.csv")
    with (project.root / "perf.csv").open() as file:
        sound, failed = csv.DictReader(file)
    assert sound["cell"] == "sound/pickle+onnx/sklearn/onnxruntime-1.20.1"
    assert min(float(sound["original_seconds"]), float(sound["converted_seconds"])) > 0
    assert (failed["verdict"], failed["converted_seconds"]) == ("convert-error", "")


ESTIMATORS = {
    "logistic": "linear_model.LogisticRegression().fit(X, Y)",
    "forest": "ensemble.RandomForestClassifier(5).fit(X, np.where(Y, 'yes', 'no'))",
    "ridge": "linear_model.Ridge().fit(X, X[:, 0])",
    "machine": "svm.LinearSVC().fit(X, Y)",
    "scaler": "preprocessing.StandardScaler().fit(X)",
}


def test_scikit_learn_to_onnx_in_two_readers(new_project):
    project = new_project()
    for name, model in ESTIMATORS.items():
        project.write(
            f"{name}.py",
            f"""\
            import numpy as np
            from sklearn import ensemble, linear_model, preprocessing, svm
            X = np.random.RandomState(0).normal(size=(64, 4))
            Y = (X[:, 0] > X[:, 1]).astype(int)
            inputs = lambda: {{"x": X[:16] + 0.1}}
            build = lambda: {model}
            """,
        )
    shared = {"formats": "joblib", "readers": "onnx*", "convert": {"to": "onnx", "opset": 17}}
    cases = {name: {"recipe": f"{name}.py", **shared} for name in ESTIMATORS}
    project.write("matrix.yaml", f"{ENVIRONMENTS}cases: {json.dumps(cases)}")
    run = project("run")
    assert (run.status, len(run.cells)) == (0, 15)
    print(max(cell["max_abs"] for cell in run.cells.values()))
    assert {cell["reader"]: cell["backend"] for cell in run.cells.values()} == {
        "sklearn": None,
        "onnxruntime-1.20.1": None,
        "onnx-1.20.1": "the ONNX reference evaluator",
    }


@pytest.mark.thorough
def test_the_nox_sessions_in_docker_show_no_librarys_log(new_project, daemon):
    project = own_project(new_project(runtime=None), ["sound"])
    project.write("noxfile.py", "import crossload.nox\n")
    project.program = [sys.executable, "-m", "nox", "-s"]
    run = project("write(sklearn)", "convert(sklearn)", "read(onnxruntime-1.20.1)")
    assert (run.status, list(run.verdicts.values())) == (0, ["match"])
    assert "urllib3" not in run.stderr
