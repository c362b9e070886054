"""crossload works where users have it: installed, with no checkout in sight."""

import shutil
import subprocess
import sys

import pytest
import uv

from crossload.util.network import uv_variables
from support import ENVIRONMENTS, ROOT, git, in_new_load


def call(*command):
    subprocess.run(list(map(str, command)), check=True, env=uv_variables())


@pytest.fixture(scope="module", params=["wheel", pytest.param("git", marks=pytest.mark.thorough)])
def installed(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    source = folder / "source"
    for name in ("harness", "images"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    if request.param == "wheel":  # It is built from the sdist, which so is tested too.
        call(uv.find_uv_bin(), "build", "-q", "--python", sys.executable, source)
        (requirement,) = source.glob("dist/*.whl")
    else:
        for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "test"]):
            git(source, *arguments)
        requirement = f"git+{source.as_uri()}"
    call(sys.executable, "-m", "venv", folder / "venv")
    call(folder / "venv/bin/pip", "install", "-q", "--no-compile", requirement)
    shutil.rmtree(source)
    yield folder / "venv/bin/crossload", request.param
    shutil.rmtree(folder)


@pytest.mark.thorough_in_docker
def test_a_users_own_matrix(installed, new_project, runtime, request):
    program, source = installed
    # A package of its own, so that this installation has to build an image.
    extra = {"wheel": "six==1.14.0", "git": "six==1.13.0"}[source]
    environments = ENVIRONMENTS.replace('"numpy==2.2.6"', f'"numpy==2.2.6", "{extra}"')
    project = new_project(runtime, own_locks=True)
    if runtime == "docker":
        project.variables |= request.getfixturevalue("own_base")
    project.cases({"a": "", "b": in_new_load("model['head'] *= -1")}, environments=environments)
    project.program = [program]
    run = project("run")
    assert "build new: done" in run.stderr
    assert (run.status, list(run.verdicts.values())) == (1, [*["match"] * 3, "mismatch"]), run
