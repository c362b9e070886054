"""`crossload init && crossload upgrade` on a repository of twelve models, locked in early 2025.

The truth comes from serve.py, in a virtual environment that uv fills with no crossload involved.
"""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
import uv
from packaging.version import Version

from crossload.util.network import uv_variables
from support import git

DEPENDENCIES = ["scikit-learn", "pandas", "xgboost-cpu", "lightgbm", "joblib"]
LOCKED_ON = "2025-02-01"
PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
PYPROJECT = """\
[project]
name = "scoring"
version = "1.0"
requires-python = ">={python},<4"
dependencies = {dependencies}

[tool.poetry]
package-mode = false
"""
POETRY = [uv.find_uv_bin(), "tool", "run", "-q", "--python", sys.executable, "poetry==2.1.1"]


class Plain:
    """The team's own tools, and one virtual environment whose packages are swapped."""

    def __init__(self, folder, downloads):
        self.folder = folder
        self.venv = folder.with_name("venv")
        self._variables = uv_variables() | {
            "UV_CACHE_DIR": str(downloads),
            "UV_PYTHON": str(self.venv / "bin" / "python"),
            "POETRY_VIRTUALENVS_IN_PROJECT": "1",
            "PATH": f"{self.venv / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "OMP_NUM_THREADS": "1",
        }
        self.uv("venv", "--seed", "--python", sys.executable, self.venv)

    def __call__(self, *command, cwd=None, text=None):
        done = subprocess.run(
            command,
            cwd=cwd or self.folder,
            env=self._variables,
            input=text,
            text=True,
            capture_output=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def uv(self, *arguments, **others):
        return self(uv.find_uv_bin(), *arguments, **others)

    def resolve(self, lines, *flags):
        """The newest versions that these allow, or None if there are none."""
        try:
            command = ["pip", "compile", "-", "--no-annotate", "--no-header", *flags]
            return pins_of(self.uv(*command, text="\n".join([*DEPENDENCIES, *lines])))
        except AssertionError as error:
            if "No solution found" not in str(error):
                raise
            return None

    def install(self, versions):
        self.uv("pip", "sync", "-", text="\n".join([*as_lines(versions), "pip"]))

    def serve(self, versions):
        self.install(versions)
        return json.loads(self("python", "serve.py"))

    def releases_above(self, package, version):
        """From the newest down."""
        above = f"{package}>{version}"
        found = self.resolve([above], "--no-deps")
        while found:
            yield found[package]
            found = self.resolve([f"{above},<{found[package]}"], "--no-deps")


def pins_of(text):
    return dict(re.findall(r"(?m)^([\w.-]+)==(\S+)", text))


def own(versions):
    """crossload adds setuptools to a requirements file of old releases, for pkg_resources."""
    return {name: version for name, version in versions.items() if name != "setuptools"}


def as_lines(versions, operator="=="):
    return [f"{name}{operator}{version}" for name, version in versions.items()]


def pins_of_lock(path):
    """Where it has one release for each Python, the oldest is this Python's."""
    packages = tomllib.loads(path.read_text())["package"]
    packages.sort(key=lambda package: Version(package["version"]), reverse=True)
    return {package["name"]: package["version"] for package in packages}


def list_broken(answers, expected):
    return {
        model
        for model, answer in answers.items()
        if answer is None or not np.allclose(answer, expected[model], rtol=1e-5, atol=1e-6)
    }


@pytest.fixture(scope="module")
def plain(new_project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain") / "repository"
    shutil.copytree(Path(__file__).with_name("repository"), folder)
    return Plain(folder, Path(new_project().variables["CROSSLOAD_CACHE"], "downloads", "uv"))


@pytest.fixture(scope="module")
def baseline(plain):
    """The versions of early 2025, in which the models are trained."""
    versions = plain.resolve([], "--exclude-newer", LOCKED_ON)
    plain.install(versions)
    plain("python", "train.py")
    return versions


@pytest.fixture(scope="module")
def confirm(plain, baseline):
    """Holds an answer to the truth: its set works, and no package of it can be any newer."""
    expected = plain.serve(baseline)
    assert sum(answer is not None for answer in expected.values()) == 12
    seen = {}

    def broken_at(versions):
        if (key := frozenset(versions.items())) not in seen:
            seen[key] = list_broken(plain.serve(versions), expected)
        return seen[key]

    def confirm(found):
        safe, held = own(found["safe"]), {entry["package"]: entry for entry in found["held"]}
        assert not broken_at(safe)
        caps = {package: safe[package] for package in held}
        assert safe == plain.resolve([*safe, *as_lines(caps, "<=")])
        for package, entry in held.items():
            others = as_lines({n: v for n, v in caps.items() if n != package}, "<=")
            releases = plain.releases_above(package, safe[package])
            sets = filter(None, (plain.resolve([*others, f"{package}=={v}"]) for v in releases))
            broken = {versions[package]: broken_at(versions) for versions in sets}
            assert all(broken.values()), broken
            assert entry["first_bad"] == min(broken, key=Version)
            assert broken[entry["first_bad"]] <= set(entry["models"])
            assert set(entry["models"]) <= set().union(*broken.values())

    return confirm


def lock_with_uv(project, plain, baseline):
    project.write("pyproject.toml", PYPROJECT.format(python=PYTHON, dependencies=DEPENDENCIES))
    plain.uv("lock", "--exclude-newer", LOCKED_ON, cwd=project.root)
    # A lock that was really made on that day records no cutoff.
    lock = project.root / "uv.lock"
    lock.write_text(re.sub(r"\[options\]\nexclude-newer = .*\n\n", "", lock.read_text()))
    return lambda: pins_of_lock(lock)


def lock_with_poetry(project, plain, baseline):
    """Poetry cannot resolve as of a day, but it keeps what its lock holds."""
    for dependencies in (as_lines(baseline), DEPENDENCIES):
        project.write("pyproject.toml", PYPROJECT.format(python=PYTHON, dependencies=dependencies))
        plain(*POETRY, "lock", cwd=project.root)
    return lambda: pins_of_lock(project.root / "poetry.lock")


def lock_with_pip(project, plain, baseline):
    file = project.write("requirements.txt", "\n".join(as_lines(baseline)) + "\n")
    plain.install(baseline)

    def installed():
        frozen = pins_of(plain.uv("pip", "freeze"))
        assert pins_of(file.read_text()).items() <= frozen.items()
        return frozen

    return installed


@pytest.fixture
def repository(new_project, plain, baseline):
    """Makes the repository with one of the three locks, and runs `crossload init` in it."""

    def repository(lock):
        project = new_project(own_locks=True)
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(plain.folder, project.root, ignore=ignore, dirs_exist_ok=True)
        project.write(".python-version", f"{PYTHON}\n")
        project.write(".gitignore", ".venv/\n")
        read_versions = lock(project, plain, baseline)
        git(project.root, "init", "-b", "main")
        git(project.root, "add", ".")
        git(project.root, "commit", "-m", "Train the models")
        plain(*project.program, "init", cwd=project.root)
        return project, read_versions

    return repository


@pytest.mark.parametrize("lock", [lock_with_uv, lock_with_poetry, lock_with_pip])
def test_two_commands_give_the_newest_safe_set(repository, plain, baseline, confirm, lock):
    project, read_versions = repository(lock)
    run = project("upgrade", "--json")
    assert run.status == 0, run
    found = json.loads(run.stdout)
    assert (own(found["baseline"]), len(found["matched"]), found["weak"]) == (baseline, 12, [])
    assert len(re.findall(r"build .*: done", run.stderr)) <= found["environments"] <= 12
    held = {entry["package"]: entry for entry in found["held"]}
    assert (held["scikit-learn"]["first_bad"], held["pandas"]["first_bad"]) == ("1.7.0", "3.0.0")
    assert all(entry["cause"] and entry["cells"] for entry in held.values())
    assert pins_of((project.root / found["constraints"]).read_text()) == found["safe"]
    assert read_versions().items() >= baseline.items()

    tools = {"uv": [uv.find_uv_bin()], "poetry": POETRY}
    functions = [f'{name}() {{ {shlex.join(words)} "$@"; }}' for name, words in tools.items()]
    plain("sh", "-c", "; ".join([*functions, found["apply"]]), cwd=project.root)
    assert read_versions().items() >= own(found["safe"]).items()
    confirm(found)


def test_it_goes_on_from_where_it_was_interrupted(repository, confirm):
    project, _ = repository(lock_with_pip)
    with project.start("upgrade") as process:
        assert any("environment 4:" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert not (project.root / "artifacts" / "upgrade").exists()

    run = project("upgrade", "--json")
    assert "] start " not in run.stderr.partition("environment 4:")[0]
    confirm(json.loads(run.stdout))
    again = project("upgrade", "--json")
    assert (again.stdout, again.started_a_worker) == (run.stdout, False)
