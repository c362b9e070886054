"""The local runtime, with releases that macOS and Arm have too. .github/workflows runs it there."""

import signal

import pytest

from support import eventually, in_new_infer, in_new_load, processes_with

pytestmark = pytest.mark.thorough
ENVIRONMENTS = """\
environments:
  old: {python: "3.11", packages: ["numpy==1.26.4"]}
  new: {python: "3.11", packages: ["numpy==2.2.6"], variables: {ROLE: new}}
defaults: {writers: old, readers: new}
"""
RECIPES = {
    "match": "",
    "mismatch": in_new_load("model['head'] *= -1"),
    "load-error": in_new_load("raise KeyError('head')"),
    "crash": in_new_infer("import ctypes; ctypes.string_at(0)"),
    "timeout": in_new_load("import time; time.sleep(600)"),
}
BOOSTERS = {
    "xgboost==3.0.5": "xgboost.train({}, xgboost.DMatrix(x, x[:, 0]), 3)",
    "lightgbm==4.6.0": "lightgbm.train({'verbose': -1}, lightgbm.Dataset(x, x[:, 0]), 3)",
}


def test_each_fault_gets_its_verdict(new_project):
    settings = {"timeout": "timeout: 10"}
    run = new_project(own_locks=True).cases(RECIPES, settings, environments=ENVIRONMENTS)("run")
    found = {c["case"]: c["verdict"] for c in run.cells.values() if c["reader"] == "new"}
    assert (run.status, found) == (1, {name: name for name in RECIPES})


def test_no_step_outlives_ctrl_c(new_project):
    recipe = in_new_load("import subprocess; subprocess.run(['sleep', '987662'])")
    project = new_project(own_locks=True).cases({"a": recipe}, environments=ENVIRONMENTS)
    running = project.start("run")
    assert eventually(lambda: processes_with("987662"), seconds=600)
    running.send_signal(signal.SIGINT)
    running.communicate(timeout=60)
    assert eventually(lambda: not processes_with("987662"))


@pytest.mark.parametrize("pin", BOOSTERS)
def test_a_framework_that_needs_openmp_finds_it(new_project, pin):
    name = pin.partition("==")[0]
    project = new_project(own_locks=True)
    project.write(
        "booster.py",
        f"""
        import numpy as np
        import {name}

        x = np.random.RandomState(0).normal(size=(200, 3))
        inputs = lambda: {{"x": x}}
        build = lambda: {BOOSTERS[pin]}
        """,
    )
    project.write(
        "matrix.yaml",
        f"""
        environments: {{own: {{packages: ["{pin}"]}}}}
        cases: {{a: {{recipe: booster.py, formats: pickle, writers: own, readers: own}}}}
        """,
    )
    run = project("run")
    assert (run.status, run.by_reader) == (0, {"own": "match"})
