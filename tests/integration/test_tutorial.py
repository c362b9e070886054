"""Runs the commands of docs/tutorial.md, which must print what it shows."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from crossload.util.network import uv_variables
from support import ROOT

TUTORIAL = (ROOT / "docs/tutorial.md").read_text()


# `upgrade` goes to the newest releases, on which CI must not depend.
@pytest.mark.parametrize("upgrades", [False, pytest.param(True, marks=pytest.mark.thorough)])
def test_each_command_prints_what_is_shown(new_project, upgrades):
    project = new_project(own_locks=True)
    shutil.copytree(ROOT / "examples/tutorial", project.root, dirs_exist_ok=True)
    variables = uv_variables() | project.variables
    variables["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    # With no daemon it runs locally, which is quicker.
    variables["DOCKER_HOST"] = f"unix://{project.root}/no-daemon.sock"
    variables["UV_CACHE_DIR"] = os.path.join(project.variables["CROSSLOAD_CACHE"], "downloads/uv")
    for role in ("AUTHOR", "COMMITTER"):
        variables |= {f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.invalid"}
    sessions = "".join(re.findall(r"```console\n(.*?)```", TUTORIAL, re.DOTALL))
    statuses = []
    for step in sessions.split("$ ")[1:]:
        command, *shown = step.splitlines()
        if command == "crossload upgrade" and not upgrades:
            continue
        # The model is trained on the Python that runs the tests.
        command = command.replace("--python 3.11", f"--python {sys.executable}")
        done = subprocess.run(
            command, shell=True, cwd=project.root, env=variables, capture_output=True, text=True
        )
        parts = (part for line in shown for part in line.split("..."))
        assert [part for part in parts if part not in done.stdout] == [], done
        statuses.append(done.returncode)
    assert statuses == [0, 0, 0, *[0] * upgrades, 1, 0, 1, 0]
