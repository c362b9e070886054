"""The files in examples/ci, and the default matrix as the jobs that they would start."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest

from support import ROOT, in_new_load

EXAMPLES = ROOT / "examples" / "ci"


def test_the_workflow_passes_actionlint(programs):
    done = subprocess.run([programs / "actionlint", EXAMPLES / "gate.yml"], capture_output=True)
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
