"""An environment with `from` is its baseline's lock, with what it names and what that forces."""

import hashlib
import json
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import crossload
from crossload.environments.lock import Lock
from support import SHARED, run_plainly, uv_lock

# Each release of two packages that no index has, with what it requires.
RELEASES = {
    "app": {"1.0": "lib>=1,<2", "1.1": "lib>=1", "2.0": "lib>=2"},
    "lib": dict.fromkeys(["1.0", "1.5", "2.0", "2.0.1", "2.1", "3.0"]),
}


def make_project(new_project):
    project = new_project(own_locks=True)
    project.write("uv.toml", 'find-links = ["vendor"]')
    for name, releases in RELEASES.items():
        for version, required in releases.items():
            path = project.write(f"vendor/own_{name}-{version}-py3-none-any.whl", "")
            lines = ["Metadata-Version: 2.1", f"Name: own-{name}", f"Version: {version}"]
            lines += [f"Requires-Dist: own-{required}"] if required else []
            with zipfile.ZipFile(path, "w") as wheel:
                wheel.writestr(f"own_{name}-{version}.dist-info/METADATA", "\n".join(lines))
                wheel.writestr(f"own_{name}-{version}.dist-info/WHEEL", "Wheel-Version: 1.0")
    return project


def lock(project, *arguments, **environments):
    text = f"environments: {json.dumps(environments)}\ndefaults: {{writers: old, readers: '*'}}\n"
    return project.cases({"a": ""}, environments=text)("lock", *arguments)


def changes(project, name, since="old"):
    """Every entry of the lock that differs, conda's too."""

    def read(name):
        (path,) = project.root.glob(f"images/{name}.*.lock")
        found = Lock.load(path)
        return {package.name: package for package in (*found.conda, *found.pypi)}

    old, new = read(since), read(name)
    return {n: n in new and new[n].version for n in {*old, *new} if old.get(n) != new.get(n)}


def test_only_what_is_named_and_what_it_forces_moves(new_project):
    project = make_project(new_project)
    project.write("old.txt", "numpy==2.2.6\nsix==1.16.0\nown-app==1.0\nown-lib==1.0")
    wheel = "vendor/own_app-1.1-py3-none-any.whl"
    run = lock(
        project,
        old={"python": "3.11", "requirements": "old.txt"},
        alone={"from": "old", "packages": "own-app==1.1"},
        forcing={"from": "old", "packages": "own-app==2.0"},
        back={"from": "forcing", "packages": "own-app==1.0"},
        wheel={"from": "old", "packages": wheel},
    )
    assert run.status == 0, run
    assert changes(project, "alone") == changes(project, "wheel") == {"own-app": "1.1"}
    assert changes(project, "forcing") == {"own-app": "2.0", "own-lib": "2.0.1"}
    assert changes(project, "back", "forcing") == {"own-app": "1.0", "own-lib": "1.5"}


def test_its_lock_goes_out_of_date_with_the_baselines(new_project):
    project = make_project(new_project)
    environments = {
        "old": {"python": "3.11", "packages": ["numpy==2.2.6", "own-lib<2", "six==1.16.0"]},
        "new": {"from": "old", "packages": "six==1.17.0"},
    }
    assert lock(project, **environments).status == 0
    assert project("lock", "--locked").status == 0
    (path,) = project.root.glob("images/old.*.lock")
    old = Lock.load(path)
    digest = hashlib.sha256((project.root / "vendor/own_lib-1.0-py3-none-any.whl").read_bytes())
    earlier = {"version": "1.0", "sha256": [digest.hexdigest()]}
    pypi = tuple(replace(p, **earlier) if p.name == "own-lib" else p for p in old.pypi)
    replace(old, pypi=pypi).save(path)
    assert "images/new." in project("lock", "--locked").stderr


@pytest.mark.thorough
def test_an_unpinned_name_another_python_a_uv_lock_and_conda(new_project):
    project = make_project(new_project)
    required = '["numpy==2.2.6", "own-app==1.1", "own-lib==1.0"]'
    head = '[project]\nname = "a"\nversion = "1"\nrequires-python = "==3.11.*"\n'
    project.write("pyproject.toml", f"{head}dependencies = {required}")
    uv_lock(project)
    project.write("environment.yml", "dependencies: [python=3.11, numpy=1.26.4, six=1.16.0]")
    run = lock(
        project,
        old={"requirements": "uv.lock"},
        newest={"from": "old", "packages": "own-lib"},
        python={"from": "old", "python": "3.12"},
        conda={"requirements": "environment.yml"},
        six={"from": "conda", "packages": "six==1.17.0"},
    )
    assert run.status == 0, run
    assert changes(project, "newest") == {"own-lib": "3.0"}
    moved = changes(project, "python")
    assert (moved["python"][:4], moved.get("numpy", "2.2.6")) == ("3.12", "2.2.6")
    assert moved.keys().isdisjoint({"own-app", "own-lib"})
    assert changes(project, "six", "conda") == {"six": "1.17.0"}


@pytest.mark.thorough
def test_cpu_builds_stay_as_they_are(new_project):
    project = new_project(own_locks=True)
    run = lock(
        project,
        old={"packages": ["torch==2.6.0", "xgboost==2.1.4", "six==1.16.0"]},
        six={"from": "old", "packages": "six==1.17.0"},
        trees={"from": "old", "packages": "xgboost==3.0.2"},
    )
    assert run.status == 0, run
    assert changes(project, "six") == {"six": "1.17.0"}
    assert changes(project, "trees") == {"xgboost-cpu": "3.0.2"}


@pytest.fixture
def model(new_project):
    project = new_project(own_locks=True).model("rows * 2", imports="import six")
    np.save(project.root / "rows.npy", np.arange(10.0).reshape(5, 2))
    return project


def test_from_python_with_the_projects_lock(model, monkeypatch, capfd):
    model.write("requirements.txt", "numpy==2.2.6\nsix==1.16.0\nidna==3.6")
    monkeypatch.chdir(model.root)
    monkeypatch.setenv("CROSSLOAD_CACHE", model.variables["CROSSLOAD_CACHE"])
    options = {"inputs": "rows.npy", "code": model.root / "rule.py", "runtime": "local"}
    report = crossload.check("rule.pkl", to=["six==1.17.0 idna==3.7"], **options)
    control, cell = report.cells
    assert (report.status, bool(report), control.is_control, cell.verdict) == (0, 1, 1, "match")
    assert cell.changed == {"idna": ("3.6", "3.7"), "six": ("1.16.0", "1.17.0")}
    assert cell.tested == ("six",)
    assert "The baseline is requirements.txt." in report.notes
    assert any("forces nothing else" in note for note in report.notes)
    assert (report.reports / "results.json").is_file()
    assert capfd.readouterr().out == ""


@pytest.mark.thorough
def test_from_a_virtual_environment(model):
    import uv

    from crossload.util.network import uv_variables

    model.write("mine/pyproject.toml", '[project]\nname = "mine"\nversion = "1"')
    model.write("mine/mine.py", "")
    for arguments in (
        ["venv", "--python", sys.executable, ".venv"],
        ["pip", "install", "--python", ".venv", "numpy==2.2.6", "six==1.16.0", "-e", "./mine"],
    ):
        subprocess.run(
            [uv.find_uv_bin(), *arguments], cwd=model.root, env=uv_variables(), check=True
        )
    files = "rule.pkl", "--code=rule.py", "--inputs=rows.npy"
    run = model("check", *files, "--from=.venv", "--to=six==1.17.0")
    scope = run.moved["scope"]
    assert (run.status, scope["changed"], scope["guessed"]) == (
        0,
        {"six": ["1.16.0", "1.17.0"]},
        [],
    )
    assert "Not carried over from .venv: mine (editable)" in run.stdout


@pytest.mark.thorough
@pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is absent")
def test_a_guess_gives_no_match_and_the_lock_gives_the_truth(new_project):
    project = new_project(own_locks=True)
    for name in ("make.py", "features.py"):
        shutil.copyfile(SHARED / "faults/demos/guessed-baseline" / name, project.root / name)
    pins = ["scikit-learn==1.9.1", "pandas==2.3.3"]
    run_plainly(project, "make.py", pins)
    project.variables |= {"VIRTUAL_ENV": None, "CONDA_PREFIX": None}
    arguments = "m.joblib", "--to=pandas==3.1.2", "--inputs=x.csv", "--code=features.py"
    assert project("check", *arguments).status in (1, 3)
    project.write("requirements.txt", "\n".join(pins))
    run = project("check", *arguments)
    assert (run.status, run.moved["verdict"], run.moved["scope"]["guessed"]) == (1, "mismatch", [])
    assert "completed by requirements.txt" in run.stdout
