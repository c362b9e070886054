"""The files in examples/ci, and the default matrix as the jobs that they would start."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from crossload.commands.ci_job import ACTION
from support import ENVIRONMENTS, ROOT, fake_gpus, git, in_new_load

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
    for file in [*ROOT.glob(".github/workflows/*"), *ROOT.glob("examples/maintainer/*.yml")]:
        project.write(f".github/workflows/{file.name}", file.read_text())
    done = subprocess.run([programs / "actionlint"], cwd=project.root, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")


def test_the_projects_workflow_names_tests_that_exist():
    named = re.findall(r"tests/\S+", (ROOT / ".github/workflows/ci.yml").read_text())
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


@pytest.fixture
def jenkins(new_project, tmp_path):
    """Runs the Jenkinsfile on a repository with these readers, and gives its result and cells."""
    if not shutil.which("groovy"):
        pytest.skip("groovy is not installed")

    def jenkins(readers, labels):
        project = new_project(own_locks=True)
        own = f"  own: {{interpreter: {sys.executable}, devices: cuda}}\ndefaults:"
        environments = ENVIRONMENTS.replace("defaults:", own if "own" in readers else "defaults:")
        project.cases({"a": ""}, {"a": f"readers: [{readers}]"}, environments=environments)
        for arguments in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start"]):
            git(project.root, *arguments)
        # Java takes no accent in a path under the C locale.
        shutil.copytree(project.root, tmp_path / "repository")
        variables = os.environ | project.variables | {"PATH": fake_gpus(tmp_path, 0)}
        # With no daemon it runs locally, which is quicker.
        variables["DOCKER_HOST"] = f"unix://{tmp_path}/no-daemon.sock"
        # Debian's groovy looks only for the default Java, which need not be the one installed.
        variables.setdefault("JAVA_HOME", str(Path(shutil.which("java")).resolve().parents[1]))
        variables["JAVA_OPTS"] = "-XX:TieredStopAtLevel=1"
        steps = ROOT / "tests/scripts/jenkins_steps.groovy"
        command = ["groovy", steps, EXAMPLES / "Jenkinsfile", tmp_path, sys.prefix, labels]
        done = subprocess.run(command, env=variables, stdout=subprocess.PIPE, text=True, check=True)
        print(done.stdout)
        results = json.loads((tmp_path / "archive/artifacts/reports/results.json").read_text())
        return done.stdout.split()[-1], {cell["reader"]: cell for cell in results["cells"]}

    return jenkins


def test_a_push_during_the_jenkins_build_changes_nothing(jenkins):
    result, cells = jenkins("old, new", "docker")
    verdicts = {reader: cell["verdict"] for reader, cell in cells.items()}
    assert (result, verdicts) == ("SUCCESS", {"old": "match", "new": "match"})


@pytest.mark.parametrize(("labels", "why"), [("docker,gpu", "no GPU"), ("docker", "no job")])
def test_the_jenkins_build_fails_when_no_agent_has_a_gpu(jenkins, labels, why):
    result, cells = jenkins("own", labels)
    assert (result, cells["old"]["verdict"]) == ("FAILURE", "match")
    assert cells["own-cuda"]["verdict"] == "env-error"
    assert why in cells["own-cuda"]["message"]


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
