"""Runs the commands of docs/tutorial.md, which must print what it shows."""

import os
import re
import shutil
import subprocess
import sys

from crossload.util.network import uv_variables
from support import ROOT

TUTORIAL = (ROOT / "docs/tutorial.md").read_text()


def test_each_command_prints_what_is_shown(new_project):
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
        if command.startswith("git init"):
            project.write("matrix.yaml", re.search(r"```yaml\n(.*?)```", TUTORIAL, re.DOTALL)[1])
        # The model is trained on the Python that runs the tests.
        command = command.replace("--python 3.11", f"--python {sys.executable}")
        done = subprocess.run(
            command, shell=True, cwd=project.root, env=variables, capture_output=True, text=True
        )
        assert [line for line in shown if line not in done.stdout] == [], done
        statuses.append(done.returncode)
    assert statuses == [0, 1, 0, 0, 0, 0, 0, 1]
