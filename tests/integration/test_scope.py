"""A match claims only what ran, and only a tested package is called safe."""

import numpy as np
import pytest

from support import ENVIRONMENTS

BASE = "python==3.11 numpy==2.2.6"
OLD, NEW = f"{BASE} six==1.16.0 idna==3.6", f"{BASE} six==1.17.0 idna==3.7"
FILES = "rule.pkl", "--code=rule.py", "--inputs=rows.npy"


@pytest.fixture
def project(new_project):
    """A model that imports six, and not idna."""
    project = new_project(own_locks=True).model("rows * 2", imports="import six")
    np.save(project.root / "rows.npy", np.arange(10.0).reshape(5, 2))
    return project


def test_each_report_says_what_was_called_and_which_change_it_met(project):
    run = project("check", *FILES, "--from", OLD, "--to", NEW)
    assert (run.status, run.moved["verdict"]) == (0, "match")
    assert run.moved["scope"] == {
        "ran": ["predict"],
        "rows": 5,
        "outputs": ["output"],
        "changed": {"idna": ["3.6", "3.7"], "six": ["1.16.0", "1.17.0"]},
        "not_loaded": ["idna"],
        "guessed": [],
        "left_out": [],
        "also_changed": [],
    }
    for report in (run.stdout, *map(project.report, ("summary.md", "junit.xml", "index.html"))):
        line = "called predict on 5 rows; tested six 1.16.0 -> 1.17.0; never loaded idna"
        assert line in " ".join(report.replace("&gt;", ">").split())
    rows = ("| `six` | `1.16.0 -> 1.17.0` | `rule` |", "| `idna` | `3.6 -> 3.7` | no model |")
    assert set(rows) <= set(project.report("summary.md").splitlines())


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (OLD, f"{BASE} six==1.16.0 idna==3.7", "the model never loads idna"),
        (OLD, OLD, "six is the same on both sides"),
        (f"{BASE} six", f"{BASE} six==1.16.0", "the baseline's six is a guess"),
    ],
)
def test_a_check_that_tested_nothing_that_it_names_has_no_answer(project, old, new, cause):
    run = project("check", *FILES, "--from", old, "--to", new)
    assert (run.status, set(run.verdicts.values())) == (3, {"match"})
    for report in (run.stdout, project.report("summary.md"), project.report("junit.xml")):
        assert cause in " ".join(report.split())
    assert "safe" not in project.report("summary.md")


@pytest.mark.parametrize(
    ("new", "said"),
    [("six==1.16.0\nidna==3.7", "not affected"), ("idna==3.6\nSix == 1.16", "nothing differs")],
)
def test_with_requirements_files_that_is_an_answer_and_still_not_called_safe(project, new, said):
    project.write("old.txt", "numpy==2.2.6\nsix==1.16.0\nidna==3.6")
    project.write("new.txt", f"numpy==2.2.6\n{new}")
    run = project("check", *FILES, "--from", "old.txt", "--to", "new.txt")
    summary = project.report("summary.md")
    assert (run.status, said in run.stdout, said in summary) == (0, True, True)
    assert "safe" not in summary


def test_a_framework_that_only_the_worker_imported_is_not_loaded(new_project):
    environments = """\
environments:
  old: {python: "3.11", packages: [numpy==2.2.6, pandas==2.2.3]}
  new: {python: "3.11", packages: [numpy==2.2.6, pandas==3.0.0]}
defaults: {writers: old, readers: new}
"""
    recipes = {"plain": "", "framed": "import pandas"}
    run = new_project(own_locks=True).cases(recipes, environments=environments)("run")
    scopes = {name: run.cells[f"{name}/custom/old/new"]["scope"] for name in recipes}
    assert all(scope["changed"]["pandas"] == ["2.2.3", "3.0.0"] for scope in scopes.values())
    assert ["pandas" in scope["not_loaded"] for scope in scopes.values()] == [True, False]


def test_a_control_is_an_answer_only_when_it_is_asked_for(new_project):
    environments = ENVIRONMENTS.replace("writers: old, readers: new", "writers: new, readers: '*'")
    project = new_project().cases({"a": ""}, environments=environments)
    run = project("run")
    assert (run.status, run.verdicts) == (3, {"a/custom/new/new": "match"})
    assert "every reader but the writer was dropped" in run.stdout
    assert project("run", "--cell", "a/custom/new/new").status == 0


def test_a_model_that_a_glob_passes_over_is_named(new_project):
    project = new_project().model("rows * 2")
    np.save(project.root / "rows.npy", np.arange(4.0))
    for name in ("README.md", "churn.pkl.dvc", "churn/ranker.cbm"):
        project.write(f"models/{name}", "not a pickle")
    for name in ("churn/scaler.pkl", "churn/head/model.pkl"):
        project.write(f"models/{name}", "").write_bytes((project.root / "rule.pkl").read_bytes())
    case = "cases: {all: {model: models/*, code: rule.py, inputs: rows.npy}}"
    project.write("matrix.yaml", ENVIRONMENTS + case)
    run = project("run")
    assert (run.status, run.moved["case"]) == (0, "all-churn")
    (left_out,) = run.moved["scope"]["left_out"]
    assert ("head" in left_out, "ranker.cbm" in left_out) == (True, True)
    for report in (run.stdout, project.report("summary.md")):
        assert ("ranker.cbm" in report, "README.md" in report) == (True, True)
