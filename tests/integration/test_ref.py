"""A gate compares what main serves with what the branch would."""

import numpy as np
import pytest

from support import git, make_wheel, pickled

MATRIX = """\
environments:
  main: {requirements: requirements.txt, ref: main}
  branch: {requirements: requirements.txt}
cases:
  a: {model: rule.pkl, code: rule.py, inputs: rows.npy, writers: main, readers: branch}
"""
OTHER = "class Other:\n    def predict(self, rows):\n        return rows * 5\n"


def commit(project):
    for arguments in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start"]):
        git(project.root, *arguments)
    git(project.root, "switch", "-c", "branch")


@pytest.fixture
def project(new_project):
    project = new_project(own_locks=True).model("rows * 2", imports=OTHER)
    np.save(project.root / "rows.npy", [1.0, 2.0])
    project.write("requirements.txt", "numpy==2.2.6\n")
    project.write("matrix.yaml", MATRIX)
    return project


def outcome(run):
    return run.status, run.moved["verdict"], run.moved["scope"]["also_changed"]


def test_a_branch_that_changes_the_code_or_the_model_is_held_to_mains_answers(project):
    commit(project)
    assert outcome(project("run")) == (0, "match", [])
    project.model("rows + rows", imports=OTHER)
    assert outcome(project("run")) == (0, "match", ["the code"])
    project.model("rows * 3", imports=OTHER)
    assert outcome(project("run")) == (1, "mismatch", ["the code"])
    refused = project("bisect", "a/pickle/main/branch")
    assert "no release is to blame" in refused.stdout + refused.stderr
    git(project.root, "restore", ".")
    (project.root / "rule.pkl").write_bytes(pickled("rule", "Other"))
    run = project("run")
    assert (outcome(run), run.moved["max_abs"]) == ((1, "mismatch", ["the model"]), 6)


def test_a_module_that_the_code_imports_is_mains_too(project):
    project.model("rows * scaling.BY", imports="import scaling")
    project.write("scaling.py", "BY = 2")
    commit(project)
    project.write("scaling.py", "BY = 3")
    assert outcome(project("run")) == (1, "mismatch", ["the code"])


def test_a_model_that_main_lacks_is_the_working_trees_and_the_report_says_so(project):
    (project.root / "rule.pkl").unlink()
    commit(project)
    project.model("rows * 2", imports=OTHER)
    run = project("run")
    assert outcome(run) == (0, "match", [])
    for report in (run.stdout, project.report("summary.md")):
        assert "main's own rule.pkl: it has none" in " ".join(report.split())


def test_links_and_a_folder_of_wheels_are_followed_within_the_commit(project):
    project.model("rows * inhouse.BY", imports="import inhouse")
    project.write("deploy/prod.txt", "-f ../vendor\nnumpy==2.2.6\ninhouse==1.0\n")
    (project.root / "deploy/current.txt").symlink_to("prod.txt")
    project.write("matrix.yaml", MATRIX.replace("requirements.txt", "deploy/current.txt"))
    wheel = project.write("vendor/inhouse-1.0-py3-none-any.whl", "")
    wheel.write_bytes(make_wheel("BY = 2"))
    commit(project)
    wheel.write_bytes(make_wheel("BY = 3"))
    run = project("run")
    assert (run.status, run.moved["verdict"]) == (1, "mismatch")
    assert list(run.moved["scope"]["changed"]) == ["inhouse"]
