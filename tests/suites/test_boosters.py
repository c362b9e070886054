"""The suites `xgboost` and `lightgbm` across real releases, against a plain script's verdicts."""

import json
import subprocess

import pytest

from support import python_of

NUMERICS = ["numpy==1.26.4", "scipy==1.11.4"]
# `save` trains a model of each objective and keeps its answers. `load` says which still agree.
SCRIPT = """
import importlib, json, sys
import numpy as np

action, name, *objectives = sys.argv[1:]
library = importlib.import_module(name)
rows = np.random.RandomState(5).normal(size=(200, 3))
given = library.DMatrix(rows) if name == "xgboost" else rows
found = {}
for objective in objectives:
    if action == "save":
        labels = rows[:, 0] > 1 if objective.startswith("binary") else rows[:, 0] + 9
        data = (library.DMatrix if name == "xgboost" else library.Dataset)(rows, labels)
        model = library.train({"objective": objective.replace("-", ":")}, data, 4)
        model.save_model(objective + ".json")
        np.save(objective, model.predict(given))
    else:
        answers = library.Booster(model_file=objective + ".json").predict(given)
        same = np.allclose(answers, np.load(objective + ".npy"))
        found[objective] = "match" if same else "mismatch"
print(json.dumps(found))
"""


@pytest.fixture
def suite(new_project):
    def suite(name, old, new, **settings):
        sides = {"old": old, "new": new}
        stanzas = {s: {"python": "3.10", "packages": [p, *NUMERICS]} for s, p in sides.items()}
        case = {"suite": name, "writers": "old", "readers": "new", "rollback": True, **settings}
        project = new_project(own_locks=True)
        project.write("matrix.yaml", json.dumps({"environments": stanzas, "cases": {"all": case}}))
        return project

    return suite


def run_members(project, names):
    return project("run", *(f"--case=all-{name}" for name in names))


def verdicts(run, format_name):
    cells = (cell for cell in run.cells.values() if cell["reader"] == "new")
    return {c["member"]["name"]: c["verdict"] for c in cells if c["format"] == format_name}


def judge_plainly(project, name, objectives):
    for side, action in ("old", "save"), ("new", "load"):
        command = [python_of(project, side), "-c", SCRIPT, action, name, *objectives]
        said = subprocess.check_output(command, cwd=project.root)
    return json.loads(said.splitlines()[-1])


def subjects(project):
    planned = json.loads(project("plan", "--json").stdout)
    return {cell["member"]["subject"] for cell in planned["cells"]}


def test_a_model_of_xgboost_3_1_loses_its_intercept_in_2_1(suite):
    objectives = ["reg-squarederror", "binary-logistic", "count-poisson"]
    sides = "xgboost-cpu==3.1.1", "xgboost-cpu==2.1.4"
    project = suite("xgboost", *sides, include=objectives, formats="xgboost-json")
    found = verdicts(project("run"), "xgboost-json")
    assert found == judge_plainly(project, "xgboost", objectives)
    assert found == dict.fromkeys(objectives, "mismatch")


def test_xgboost_lists_its_own_objectives_and_an_upgrade_raises_no_alarm(suite):
    project = suite("xgboost", "xgboost-cpu==2.1.4", "xgboost-cpu==3.1.1")
    assert subjects(project) > {"reg:quantileerror", "rank:map", "gblinear", "XGBRanker"}
    run = run_members(project, ["survival-aft", "gbtree-categories", "dart"])
    assert list(run.verdicts.values()) == ["match"] * 18


def test_lightgbm_gives_the_same_answers_after_a_major_upgrade(suite):
    project = suite("lightgbm", "lightgbm==3.3.5", "lightgbm==4.6.0", formats="lightgbm")
    assert subjects(project) > {"lambdarank", "gbdt", "dart", "goss", "rf"}
    objectives = ["binary", "tweedie"]
    found = verdicts(run_members(project, objectives), "lightgbm")
    assert found == judge_plainly(project, "lightgbm", objectives)
    assert found == dict.fromkeys(objectives, "match")
