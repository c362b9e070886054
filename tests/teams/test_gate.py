"""A dependency's pull request against main, and a nightly wheel."""

import subprocess
import sys

import pytest
import uv
import yaml

from crossload.environments.lock import Lock
from crossload.util.network import uv_variables
from support import SHARED, git, in_new_load, make_wheel, uv_lock

BREAK = SHARED / "breaks" / "sklearn-tree-proba-counts"
GATE = """\
environments:
  main: {requirements: uv.lock, ref: origin/main}
  branch: {requirements: uv.lock}
defaults: {writers: main, readers: branch}
"""


def depend_on(project, *pins):
    head = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.10,<3.12"\n'
    dev = '[dependency-groups]\ndev = ["iniconfig==2.0.0"]\n'
    project.write("pyproject.toml", f"{head}dependencies = {list(pins)}\n{dev}")
    uv_lock(project)


def locked(project, name):
    (path,) = project.root.glob(f"images/{name}.*.lock")
    return Lock.load(path).versions


@pytest.mark.skipif(not BREAK.exists(), reason="../shared/breaks is absent")
def test_a_silent_break_fails_the_gate_and_a_harmless_bump_passes(new_project, runtime):
    origin, project = new_project(own_locks=True), new_project(runtime, own_locks=True)
    origin.write("matrix.yaml", f"{GATE}cases: {{trees: {{recipe: {BREAK / 'recipe.py'}}}}}\n")
    depend_on(origin, "scikit-learn==1.3.2", "numpy==1.26.4", "joblib==1.3.2")
    for arguments in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start"]):
        git(origin.root, *arguments)
    git(project.root, "clone", origin.root, ".")

    depend_on(project, "scikit-learn==1.4.0", "numpy==1.26.4", "joblib==1.3.2")
    run = project("run")
    assert (run.status, run.by_reader) == (1, {"main": "match", "branch": "mismatch"})
    truth = yaml.safe_load((BREAK / "truth.yaml").read_text())["cells"][2]
    cell = run.cells["trees/custom/main/branch"]
    assert cell["max_abs"] == pytest.approx(truth["max_abs"], abs=1e-3)

    depend_on(project, "scikit-learn==1.3.2", "numpy==1.26.4", "joblib==1.4.2")
    run = project("run")
    assert (run.status, run.by_reader) == (0, {"main": "match", "branch": "match"})
    assert [locked(project, name)["joblib"] for name in ("main", "branch")] == ["1.3.2", "1.4.2"]
    assert "iniconfig" not in locked(project, "branch")


def by_uv(project, *arguments):
    command = [uv.find_uv_bin(), "-q", *arguments[:2], "--python", sys.executable, *arguments[2:]]
    subprocess.run(command, cwd=project.root, env=uv_variables(), check=True)


@pytest.mark.parametrize("file", ["poetry.lock", "pylock.toml", "environment.yml"])
def test_each_tools_file_gives_the_versions_that_it_holds(new_project, file):
    environments = GATE.replace(", ref: origin/main", "").replace("uv.lock", file)
    project = new_project(own_locks=True).cases({"a": "import six"}, environments=environments)
    # The lock holds an old six, which the project's own range would not give.
    depend_on(project, "numpy==1.26.4", "six==1.15.0")
    if file == "pylock.toml":
        by_uv(project, "export", "--no-dev", "-o", file)
    elif file == "poetry.lock":
        by_uv(project, "tool", "run", "poetry", "lock")
    else:
        project.write(
            file,
            """
            name: app
            channels: [defaults]
            dependencies:
              - _libgcc_mutex=0.1=main
              - python=3.11.7=h955ad1f_0
              - numpy=1.26.4=py311h08b1b3b_0
              - python-dateutil  # It brings six.
              - pip
              - pip: [six==1.15.0]
            prefix: /opt/conda/envs/app
            """,
        )
    assert project("run").status == 0
    versions = locked(project, "branch")
    assert (versions["numpy"], versions["six"]) == ("1.26.4", "1.15.0")
    assert (versions["python"][:4], "iniconfig" in versions) == ("3.11", False)


def test_a_wheel_rebuilt_with_a_fault_under_the_same_version_is_caught(new_project, runtime):
    environments = """\
environments:
  old: {packages: [numpy==2.2.6]}
  nightly: {packages: [./dist/inhouse-*.whl, numpy==2.2.6], variables: {ROLE: new}}
defaults: {writers: old, readers: nightly}
"""
    recipe = in_new_load("import inhouse", "model['head'] += inhouse.BIAS")
    project = new_project(runtime, own_locks=True).cases({"a": recipe}, environments=environments)
    wheel = project.write("dist/inhouse-1.0-py3-none-any.whl", "")
    for bias, verdict in ((0, "match"), (1, "mismatch"), (0, "match")):
        wheel.write_bytes(make_wheel(f"BIAS = {bias}"))
        assert project("run").by_reader["nightly"] == verdict


def test_a_lock_for_another_platform(new_project):
    project = new_project(own_locks=True).cases(
        {"a": ""}, environments=GATE.replace(", ref: origin/main", "").replace("uv.lock", "r.txt")
    )
    project.write("r.txt", "numpy==2.2.6\nsix==1.16.0 ; sys_platform == 'darwin'\n")
    assert project("lock", "--platform", "linux-64").status == 0
    assert project("run", "--locked").status == 0
    assert "six" not in locked(project, "main")
    run = project("lock", "--platform", "linux-46")
    assert (run.status, "linux-64" in run.stderr) == (2, True)
    assert project("lock", "--platform", "linux-aarch64").status == 0
    lock = Lock.load(project.root / "images/main.linux-aarch64.lock")
    assert {package.subdir for package in lock.conda} == {"linux-aarch64", "noarch"}
