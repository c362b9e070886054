"""`call`, `serve`, and pickles that are no estimator."""

import json
import pickle
import zipfile

import numpy as np
import pytest

from support import ENVIRONMENTS, pickled

CLASSES = """\
    import os
    import numpy as np

    NEW = os.environ["ROLE"] == "new"

    class Sound:
        def predict(self, rows):
            return rows * 2

    class Drifts:
        def predict(self, rows):
            return rows + NEW

    class Raises:
        def predict(self, rows):
            if NEW:
                raise KeyError("gone")
            return rows

    class Never:
        def predict(self, rows):
            raise ValueError("it takes other rows")

    class Ranker:
        def rank(self, rows):
            return [{"best": int(row.argmax()), "why": None} for row in rows]

        def version(self):
            return "v1" + "b" * NEW

    class Refuses:
        def __init__(self):
            assert not NEW, "too new"
    """
SERVICE = """\
    import json
    import os

    from helpers import weigh

    def predict(model_path, inputs_path):
        with open(os.path.join(model_path, "weights.json")) as file:
            weights = json.load(file)
        with open(inputs_path) as file:
            return [{"id": r["id"], "score": weigh(weights, r)} for r in map(json.loads, file)]

    def drifts(model_path, inputs_path):
        return [predict(model_path, inputs_path), os.environ["ROLE"]]

    def ignores(model_path, inputs_path):
        return [0.5, 1.5]

    def raises(model_path, inputs_path):
        if os.environ["ROLE"] == "new":
            raise ValueError("cannot score " + open(inputs_path).readline())
        return predict(model_path, inputs_path)
    """


def holding(**names):
    """A pickle of a dict with an instance of each of these classes, and a threshold."""
    items = b"".join(b"V%b\n%b" % (k.encode(), pickled("own", v)[:-1]) for k, v in names.items())
    return b"(dp0\n(" + items + b"Vcut\nF0.42\nu."


def run_cases(project, cases):
    project.write("matrix.yaml", f"{ENVIRONMENTS}cases: {json.dumps(cases)}")
    run = project("run")
    return {cell["case"]: cell for cell in run.cells.values() if cell["reader"] == "new"}


@pytest.fixture(scope="module")
def objects(new_project):
    project = new_project()
    project.write("own.py", CLASSES)
    np.save(project.root / "rows.npy", np.random.RandomState(0).rand(3, 4))
    files = {
        "sound": holding(a="Sound"),
        "drifts": holding(a="Sound", b="Drifts"),
        "raises": holding(a="Sound", b="Raises"),
        "partly": holding(a="Sound", b="Never"),
        "never": holding(a="Never"),
        "beside": holding(a="Sound", b="Ranker"),
        "loaded": pickled("own", "Ranker"),
        "refuses": pickled("own", "Refuses"),
        "values": pickle.dumps({"words": {str(n): n for n in range(300)}, "none": None}, 2),
    }
    cases = {}
    for name, content in files.items():
        (project.root / f"{name}.pkl").write_bytes(content)
        cases[name] = {"model": f"{name}.pkl", "code": "own.py", "inputs": "rows.npy"}
    del cases["loaded"]["inputs"], cases["refuses"]["inputs"]
    cases["ranks"] = {**cases["loaded"], "inputs": "rows.npy", "call": "rank"}
    cases["version"] = {**cases["loaded"], "call": "version"}
    np.savez(project.root / "cut.npz", cut=0.42)
    cases["cut"] = {**cases["sound"], "expected": "cut.npz"}
    np.save(project.root / "a.npy", np.load(project.root / "rows.npy") * 2)
    cases["lone"] = {**cases["drifts"], "expected": "a.npy"}
    cases["member"] = {**cases["drifts"], "call": ["a.predict"]}
    return run_cases(project, cases)


def test_each_model_in_a_dict_runs_and_its_plain_values_count(objects):
    cell = objects["sound"]
    assert (cell["verdict"], cell["weak"], set(cell["measures"])) == ("match", False, {"a", "cut"})
    assert list(objects["drifts"]["differences"]) == ["b"]
    assert set(objects["values"]["measures"]) == {"words.keys", "words.values", "none"}


def test_a_reader_must_make_every_call_that_the_writer_made(objects):
    assert objects["raises"]["verdict"] == "infer-error"


def test_a_call_that_the_writer_cannot_make_is_named(objects):
    cell = objects["partly"]
    assert (cell["verdict"], cell["weak"]) == ("match", True)
    assert "b, which raised ValueError: it takes other rows" in cell["scope"]["left_out"]
    assert objects["never"]["verdict"] == "write-error"


@pytest.mark.parametrize(
    ("case", "why"),
    [
        ("beside", "b (a Ranker) was only loaded"),
        ("cut", "the reference has only cut, which the model does not compute"),
        ("lone", "the golden array has no name, and is that of a but not of b"),
    ],
)
def test_a_match_that_may_have_missed_the_served_call_is_weak(objects, case, why):
    assert (objects[case]["verdict"], objects[case]["weak"]) == ("match", True)
    assert why in objects[case]["message"]


def test_any_other_pickle_is_loaded(objects):
    cell = objects["loaded"]
    assert (cell["verdict"], cell["weak"], cell["scope"]["ran"]) == ("match", True, [])
    assert objects["refuses"]["verdict"] == "load-error"


def test_named_methods(objects):
    cell = objects["ranks"]
    assert (cell["verdict"], cell["weak"], cell["scope"]["ran"]) == ("match", False, ["rank"])
    assert list(cell["measures"]) == ["rank.best", "rank.why"]
    assert "expected 'v1', got 'v1b'" in objects["version"]["message"]
    assert (objects["member"]["verdict"], *objects["member"]["measures"]) == ("match", "a.predict")


def write_service(project):
    project.write("src/app/scoring.py", SERVICE)
    project.write("src/helpers.py", "def weigh(weights, row): return weights['w'] * row['x']")
    project.write("models/weights.json", '{"w": 1.5}')
    project.write("requests.jsonl", '{"id": "zelda", "x": 1}\n{"id": "link", "x": 3}\n')


@pytest.mark.thorough_in_docker
def test_the_teams_own_function(new_project, runtime):
    project = new_project(runtime)
    write_service(project)
    names = ("predict", "drifts", "ignores", "raises", "absent")
    given = {"model": "models", "inputs": "requests.jsonl"}
    cells = run_cases(project, {name: {**given, "serve": f"app.scoring:{name}"} for name in names})
    assert {name: cell["verdict"] for name, cell in cells.items()} == {
        "predict": "match",
        "drifts": "mismatch",
        "ignores": "write-error",
        "raises": "infer-error",
        "absent": "write-error",
    }
    assert cells["predict"]["scope"]["ran"] == ["app.scoring:predict"]
    assert list(cells["predict"]["measures"]) == ["id", "score"]
    assert "zelda" not in project.report("summary.md")


def test_check_finds_the_function_and_sees_an_edit_to_what_it_imports(new_project):
    project = new_project()
    write_service(project)
    project.write("old.txt", "numpy==2.2.6")
    np.savez(project.root / "right.npz", id=["zelda", "link"], score=[1.5, 4.5])
    command = "check", "models/", "--serve", "app.scoring:predict", "--inputs", "requests.jsonl"
    specs = "--expected", "right.npz", "--to", "old.txt"
    assert project(*command, *specs).status == 0
    project.write("src/helpers.py", "def weigh(weights, row): return weights['w'] + row['x']")
    assert list(project(*command, *specs).moved["differences"]) == ["score"]


def test_a_recipe_gets_a_zip_based_model_whole_and_an_archive_unpacked(new_project):
    project = new_project()
    for name in ("model.own", "model.zip"):
        with zipfile.ZipFile(project.root / name, "w") as archive:
            archive.writestr("a.txt", "1.5")
            archive.writestr("b.txt", "2.5")
    recipe = """\
        import os, zipfile
        inputs = lambda: {"x": [1.0, 2.0]}
        def load(file): return float(%s)
        def infer(weight, batch): return weight * batch["x"]
        """
    project.write("whole.py", recipe % "zipfile.ZipFile(file).read('a.txt')")
    project.write("loose.py", recipe % "open(os.path.join(file, 'a.txt')).read()")
    cases = {
        "own": {"model": "model.own", "recipe": "whole.py"},
        "asked": {"model": {"path": "model.zip", "unpack": False}, "recipe": "whole.py"},
        "archive": {"model": "model.zip", "recipe": "loose.py"},
    }
    assert [cell["verdict"] for cell in run_cases(project, cases).values()] == ["match"] * 3
