"""The shell steps of action.yml and of the scheduled upgrade, run as GitHub would run them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from crossload.util.network import uv_variables
from support import ROOT, git, uv_lock

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
UPGRADE = yaml.safe_load((ROOT / "examples/ci/upgrade.yml").read_text())


class Runner:
    def __init__(self, project, temp):
        self.project, self.temp = project, temp
        self.context = {f"inputs.{name}": one["default"] for name, one in ACTION["inputs"].items()}
        self.context |= {"steps.python.outputs.python-path": sys.executable, "github.token": ""}
        self.variables = {
            "RUNNER_TEMP": str(temp),
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_OUTPUT": str(temp / "output"),
            "GITHUB_STEP_SUMMARY": str(temp / "summary"),
        }

    def run(self, step):
        def fill(text):
            return re.sub(r"\$\{\{ (\S+) \}\}", lambda match: self.context[match[1]], text)

        own = {name: fill(value) for name, value in step.get("env", {}).items()}
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=self.project.root / fill(step.get("working-directory", ".")),
            env=os.environ | self.project.variables | self.variables | own,
        )
        if "id" in step:
            name, _, value = (self.temp / "output").read_text().splitlines()[-1].partition("=")
            self.context[f"steps.{step['id']}.outputs.{name}"] = value
        return done.returncode


def scripts(steps):
    return [step for step in steps if "run" in step]


@pytest.fixture
def origin(new_project):
    return new_project(runtime=None, own_locks=True)


def clone(origin, project):
    """As a pull request is checked out: one commit, of a branch that is not main."""
    for arguments in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start"]):
        git(origin.root, *arguments)
    git(origin.root, "branch", "bump")
    git(project.root, "clone", "--depth=1", "--branch=bump", origin.root.as_uri(), ".")


def test_no_input_is_pasted_into_a_script():
    assert not any("${{" in step["run"] for step in scripts(ACTION["runs"]["steps"]))


def test_the_action_gates_a_repository_that_init_set_up(origin, new_project, tmp_path):
    origin.model("rows * int(six.__version__.split('.')[1])", "rule", "import six")
    origin.model("rows * 2", "steady")
    origin.write("requirements.txt", "numpy==2.2.6\nsix==1.16.0\nidna==3.6\n")
    for name in ("rule", "steady"):
        origin.write(f"samples/{name}.csv", "1,2\n73194,4\n")
    project = new_project(runtime=None, own_locks=True)
    clone(origin, project)
    assert origin("init").status == 0
    project.write("the matrix.yaml", (origin.root / "matrix.yaml").read_text())
    project.write("requirements.txt", "numpy==2.2.6\nsix==1.17.0\nidna==3.6\n")
    runner = Runner(project, tmp_path)
    runner.context |= {
        "inputs.base": "main",
        "inputs.matrix": "the matrix.yaml",
        "inputs.arguments": "--runtime local --case '*'",
    }
    assert [runner.run(step) for step in scripts(ACTION["runs"]["steps"])] == [0, 0, 1, 0]
    summary = (tmp_path / "summary").read_text()
    assert "| `six` | `1.16.0 -> 1.17.0` | `rule`" in summary
    assert "| `rule` | **different answers**" in summary
    assert "73194" not in summary
    assert (Path(runner.context["steps.crossload.outputs.reports"]) / "junit.xml").is_file()


def test_the_scheduled_upgrade_proposes_the_versions_that_were_found(origin, new_project, tmp_path):
    head = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\n'
    for pins in (["six==1.15.0", "idna==3.6"], ["six", "idna"]):
        origin.write("pyproject.toml", f"{head}dependencies = {pins}")
        uv_lock(origin)
    project = new_project(runtime=None, own_locks=True)
    clone(origin, project)
    (tmp_path / "constraints.txt").write_text("# Verified.\nidna==3.6\nsix==1.16.0  # held\n")
    (tmp_path / "summary.md").write_text("six is held")
    (tmp_path / "crossload-venv").symlink_to(sys.prefix)
    (tmp_path / "gh").write_text('#!/bin/sh\necho "$@" >> "$RUNNER_TEMP/asked"\n')
    (tmp_path / "gh").chmod(0o755)
    runner = Runner(project, tmp_path)
    runner.context["steps.crossload.outputs.reports"] = str(tmp_path)
    runner.variables |= uv_variables() | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    steps = [step for job in UPGRADE["jobs"].values() for step in scripts(job["steps"])]
    assert [runner.run(step) for step in steps] == [0, 0]
    git(origin.root, "switch", "crossload/upgrade")
    locked = re.findall(r'name = "(.+)"\nversion = "(.+)"', (origin.root / "uv.lock").read_text())
    assert dict(locked) == {"app": "1", "idna": "3.6", "six": "1.16.0"}
    assert "pr create --head crossload/upgrade" in (tmp_path / "asked").read_text()
