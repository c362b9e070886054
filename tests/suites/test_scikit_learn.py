"""The suite `scikit-learn` across real releases, against a plain loop's verdicts."""

import json
import subprocess
from itertools import pairwise

import pytest

from saved import SCRIPTS
from support import python_of

# As tests/integration/test_check.py has them, so that CI builds each once.
SHARED_WITH_CI = {
    "old": {"packages": ["scikit-learn==1.2.2", "pandas==1.5.3", "pyarrow==12.0.1"]},
    "new": {"packages": ["scikit-learn==1.5.2", "pandas==2.2.3"]},
}
RELEASES = ["1.2.2", "1.3.2", "1.4.2", "1.5.2", "1.6.1", "1.7.2", "1.8.0", "1.9.1"]


def releases(old, new):
    return {side: {"packages": [f"scikit-learn=={v}"]} for side, v in [("old", old), ("new", new)]}


def with_suite(project, environments, **settings):
    case = {"suite": "scikit-learn", "writers": "old", "readers": "new", **settings}
    project.write("matrix.yaml", json.dumps({"environments": environments, "cases": {"all": case}}))
    return project


def moved(run):
    cells = run.cells.values()
    return {cell["member"]["name"]: cell for cell in cells if cell["reader"] != cell["writer"]}


def loop_plainly(project, names=()):
    script, folder = SCRIPTS / "estimator_loop.py", project.root / "plain"
    subprocess.run([python_of(project, "old"), script, "save", folder, *names], check=True)
    return json.loads(subprocess.check_output([python_of(project, "new"), script, "load", folder]))


@pytest.mark.also_in_ci
def test_a_slice_finds_the_new_tree_nodes_and_the_lost_idf_weights(new_project):
    expected = {
        "DecisionTreeClassifier": "load-error",
        "ExtraTreeRegressor": "load-error",
        "TfidfTransformer": "mismatch",
        "Ridge": "match",
    }
    project = with_suite(new_project(own_locks=True), SHARED_WITH_CI, include=list(expected))
    cells = moved(project("run"))
    assert {name: cell["verdict"] for name, cell in cells.items()} == expected
    assert {cell["control"] for cell in cells.values()} == {"match"}
    assert "incompatible dtype" in cells["DecisionTreeClassifier"]["message"]


def test_trees_of_1_3_give_counts_for_probabilities_in_1_5(new_project):
    names = ["DecisionTreeClassifier", "ExtraTreesClassifier", "GaussianNB", "KMeans"]
    others = ["DBSCAN", "DictVectorizer", "SVC-kernel-poly", "SimpleImputer-add_indicator-True"]
    project = new_project(own_locks=True)
    run = with_suite(project, releases("1.3.2", "1.5.2"), include=names + others)("run")
    cells = moved(run)
    assert {name: cells[name]["verdict"] for name in names} == loop_plainly(project, names)
    assert cells["ExtraTreesClassifier"]["verdict"] == "mismatch"
    assert "predict_proba" in cells["ExtraTreesClassifier"]["message"]
    assert {cell["control"] for cell in cells.values()} == {"match"}
    assert "labels_" in cells["DBSCAN"]["scope"]["outputs"]


def test_every_estimator_is_listed_with_its_settings(new_project):
    project = with_suite(new_project(own_locks=True), SHARED_WITH_CI, readers="old")
    members = [cell["member"] for cell in json.loads(project("plan", "--json").stdout)["cells"]]
    names = {member["name"] for member in members}
    assert len({name.lower() for name in names}) == len(members) < 500
    assert len({member["subject"] for member in members}) > 200
    assert names > {"IterativeImputer", "Pipeline-text-linear", "MLPRegressor-activation-tanh"}


@pytest.mark.parametrize(("old", "new"), list(pairwise(RELEASES)))
def test_it_misses_no_break_that_a_plain_loop_finds(large_project, old, new):
    project = with_suite(large_project(), releases(old, new))
    cells = moved(project("run")).values()
    sound = [cell for cell in cells if cell["control"] == "match"]
    assert len({cell["member"]["subject"] for cell in sound}) >= 170
    found = {cell["member"]["subject"] for cell in sound if cell["verdict"] != "match"}
    assert found >= {name for name, verdict in loop_plainly(project).items() if verdict != "match"}
