"""A plain script confirms each change that docs/silent-changes.md lists for scikit-learn."""

import re
import shutil
import subprocess

import pytest

from saved import SCRIPTS
from support import ROOT, python_of

PAGE = (ROOT / "docs/silent-changes.md").read_text()
SECTION = PAGE.partition("## `scikit-learn`")[2].partition("## ")[0]
ROWS = re.findall(r"(?m)^\| `(\w+)` \| `(\S+) -> (\S+)`", SECTION)


@pytest.mark.parametrize(("old", "new"), sorted({row[1:] for row in ROWS}))
def test_a_plain_script_sees_it_too(new_project, old, new):
    project = new_project(own_locks=True)
    shutil.copy(ROOT / "atlas/matrix.yaml", project.root)
    shutil.copytree(ROOT / "atlas/images", project.root / "images")

    def run(action, version):
        name = f"scikit-learn-{version}"
        assert project("build", "--locked", "--writer", name).status == 0
        command = [python_of(project, name), SCRIPTS / "silent_changes.py", action, "saved.pkl"]
        return subprocess.check_output(command, cwd=project.root, text=True).split()

    run("save", old)
    assert set(run("load", new)) >= {name for name, *pair in ROWS if pair == [old, new]}
