"""examples/plugin, installed as a package of its own from outside the repository."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import uv

from crossload.util.network import uv_variables
from support import ROOT


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A copy of the example, and the variables with which a Python has it installed."""
    folder = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(ROOT / "examples" / "plugin", folder / "source")
    install = ["pip", "install", "-q", "--no-deps", "--target", folder / "site", source]
    command = [uv.find_uv_bin(), *install, "--python", sys.executable]
    subprocess.run(command, env=uv_variables(), check=True)
    return source, folder / "site"


def test_it_checks_a_model(new_project, runtime, installed):
    source, site = installed
    project = new_project(runtime, own_locks=True)
    arguments = source / "fare.json", "--to=patsy==1.0.1", "--inputs", source / "rides.csv"
    assert "not in a format that crossload knows" in project("check", *arguments).stderr
    project.add_to_path(site)
    run = project("check", *arguments)
    assert (run.status, run.moved["id"]) == (0, "fare/patsy-json/patsy-0.5.6/patsy-1.0.1")
    assert "patsy" not in run.moved["scope"]["not_loaded"]
    (outputs,) = project.root.glob("artifacts/models/fare/*/*/*/outputs/0.npy")
    np.testing.assert_allclose(np.load(outputs), [5.7, 22.5, 10.875])


def test_its_own_test_passes(new_project, installed):
    source, site = installed
    project = new_project(None)
    project.add_to_path(site)
    project.program = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider"]
    assert "1 passed" in project(str(source / "test_plugin.py")).stdout


def test_installing_it_repeats_no_cell_that_does_not_use_it(new_project, installed):
    project = new_project().cases({"a": ""})
    assert project("run").started_a_worker
    project.add_to_path(installed[1])
    assert "patsy" in project("doctor").stdout
    assert not project("run").started_a_worker
