"""Which baseline a check takes, and what `from` and `crossload.check` refuse."""

import inspect
import json
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

import crossload
from crossload import config
from crossload.catalogue.interface import Provenance
from crossload.commands.arguments import make_parser
from crossload.commands.baseline import find_baseline, read_spec

RECORDED = Provenance({"scikit-learn": "1.5.2"})


@pytest.fixture(autouse=True)
def inside(project, monkeypatch):
    monkeypatch.chdir(project.root)
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)


def make_environment(project, **versions):
    top = project.root / ".venv"
    venv.create(top, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": top}))
    for name, version in versions.items():
        project.write(f"{site}/{name}-1.dist-info/METADATA", f"Name: {name}\nVersion: {version}\n")
        project.write(f"{site}/{name}-1.dist-info/RECORD", f"{name}.py,,\n")
        project.write(f"{site}/{name}.py", "")
    return site


def find(recorded=RECORDED, model="m.pkl", code=()):
    return find_baseline(recorded, Path(model), ["pandas"], code, Path("out"))


def test_a_lock_completes_the_file_only_where_they_agree(project):
    lock = project.write("requirements.txt", "scikit_learn==1.5.2\npandas==2.2.3")
    assert (find().requirements, find().label) == (lock, "scikit-learn-1.5.2")
    for other in ("scikit-learn==1.6.1", "scikit-learn>=1", "pandas==2.2.3"):
        lock.write_text(other)
        assert (find().requirements, find().packages) == (None, ("scikit-learn==1.5.2",))
        assert find().notes[0].startswith("requirements.txt is not the baseline")


def test_a_file_that_records_nothing_takes_the_lock_of_its_repository(project):
    unrecorded = Provenance({"scikit-learn": None})
    lock = project.write("other/environment.yml", "dependencies: [scikit-learn=1.2.2]")
    with pytest.raises(crossload.UsageError, match="does not record which version"):
        find(unrecorded, "other/models/m.pkl")
    project.write("other/.git/HEAD", "")
    assert find(unrecorded, "other/models/m.pkl").requirements == lock


def test_the_active_environment_gives_only_what_the_model_takes(project, monkeypatch):
    make_environment(project, scikit_learn="1.5.2", pandas="2.2.3", six="1.16.0", mypy="1.0")
    monkeypatch.setenv("VIRTUAL_ENV", str(project.root / ".venv"))
    listed = find(code=[project.write("features.py", "import six")]).listed
    assert [*map(str, listed.named)] == ["pandas==2.2.3", "scikit-learn==1.5.2", "six==1.16.0"]
    assert [*map(str, listed.constraints)] == ["mypy==1.0"]
    assert find(Provenance({"scikit-learn": "1.2.2"})).requirements is None
    assert find(Provenance({"scikit-learn": "1.5.2"}, python="3.6")).requirements is None


@pytest.mark.parametrize("named", [".venv", ".venv/bin/python"])
def test_a_virtual_environment_says_what_it_loses(project, named):
    site = make_environment(project, six="1.16.0", mine="1", fork="2", crossload="0.2.0")
    for name, origin in {"mine": {"dir_info": {"editable": True}}, "fork": {}}.items():
        project.write(f"{site}/{name}-1.dist-info/direct_url.json", json.dumps(origin))
    spec = read_spec(named, "--from", Path("out"))
    assert (spec.listed.lines, spec.python) == (["six==1.16.0"], sysconfig.get_python_version())
    assert "fork (installed from a path or a URL), mine (editable)" in spec.notes[0]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("{from: b, packages: six}", "`b` is no environment above this"),
        ("{from: a, versions: 1}", "takes no `versions`"),
        ("{from: own, packages: six}", "an environment that crossload locks"),
    ],
)
def test_mistakes_with_from(project, entry, cause):
    environments = f"environments: {{a: {{packages: six}}, own: {{image: x}}, b: {entry}}}\n"
    with pytest.raises(crossload.UsageError, match=cause):
        config.load(project.write("matrix.yaml", f"{environments}cases: {{}}"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"to": []}, "names nothing"),
        ({"from_": "a==1", "expected": "b.npy"}, "not both"),
        ({"rtol": -1}, "`rtol` must be"),
        ({"signatur": "x"}, "Did you mean `signature`"),
        ({}, "m.pkl does not exist"),
    ],
)
def test_bad_usage_from_python_raises(options, cause):
    with pytest.raises(crossload.UsageError, match=cause):
        crossload.check("m.pkl", **{"to": "a==2", **options})


def test_the_function_takes_every_option_of_the_command():
    given = vars(make_parser().parse_args(["check", "m", "--to", "a"]))
    renamed = {"old": "from_", "new": "to", "costs": "perf"}
    options = {renamed.get(name, name) for name in given if not name.startswith("option_")}
    options -= {"command", "run", "verbose", "traceback", "gpus", "require_gpu", "cells_per_gpu"}
    assert options <= inspect.signature(crossload.check).parameters.keys()


def test_importing_the_package_imports_none_of_it():
    script = "import crossload, sys; print([n for n in sys.modules if n.startswith('crossload')])"
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"['crossload']"
