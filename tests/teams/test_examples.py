"""The files in examples/ci, and the default matrix as the jobs that they would start."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest

from crossload.commands.ci_job import ACTION
from support import ROOT, git, in_new_load

EXAMPLES = ROOT / "examples" / "ci"


def test_the_workflows_pass_actionlint_with_this_action(programs, new_project):
    project = new_project(runtime=None).model("rows")
    project.write("requirements.txt", "numpy==2.2.6")
    for arguments in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start"]):
        git(project.root, *arguments)
    assert project("init").status == 0
    # Of a local action, it checks the inputs and the outputs too.
    project.write("action/action.yml", (ROOT / "action.yml").read_text())
    for file in [*project.root.glob(".github/workflows/*"), *EXAMPLES.glob("*.yml")]:
        text = file.read_text()
        assert ACTION in text
        project.write(f".github/workflows/local-{file.name}", text.replace(ACTION, "./action"))
    done = subprocess.run([programs / "actionlint"], cwd=project.root, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")


def test_tox(new_project):
    project = new_project().cases({"a": "", "b": in_new_load("model['head'] *= -1")})
    shutil.copy(EXAMPLES / "tox.ini", project.root)
    project.write("ci-requirements.txt", str(ROOT))
    project.program, project.runtime = [sys.executable, "-m", "tox"], None
    run = project("run", "--", "--runtime", "local")
    assert (run.status, list(run.verdicts.values())) == (1, [*["match"] * 3, "mismatch"])


@pytest.fixture(scope="module")
def clone(large_project):
    def clone():
        project = large_project()
        for name in ("cases", "images"):
            shutil.copytree(ROOT / name, project.root / name)
        shutil.copy(ROOT / "matrix.yaml", project.root)
        return project

    return clone


def test_the_default_matrix_in_one_folder_for_each_job(clone):
    whole, merging = clone()("run", "--locked"), clone()
    jobs = json.loads(merging("plan", "--json", "--locked", "--split", "writer").stdout)["jobs"]
    assert len(jobs) >= 13
    for job in jobs:
        project = clone()
        project(*shlex.split(job["command"])[1:])
        shutil.copytree(project.root / "reports", merging.root / "reports", dirs_exist_ok=True)
    merged = merging("report", "reports")
    assert (merged.status, merged.verdicts) == (0, whole.verdicts)
    assert len(list(merging.root.glob("reports/*/junit.xml"))) == len(jobs)
