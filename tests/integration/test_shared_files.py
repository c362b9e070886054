"""Local environments share their Python and their packages' files, and no step can change those."""

import shutil
import subprocess

import pytest

from support import in_new_load, python_of

ENVIRONMENTS = """\
environments:
  old: {python: "3.11", packages: ["numpy==2.2.6", "idna==3.1"]}
  new: {python: "3.11", packages: ["numpy==2.2.6", "idna==3.2"], variables: {ROLE: new}}
defaults: {writers: old, readers: new}
"""
CHANGES = {
    "append": "open(np.__file__, 'a').write('raise SystemExit')",
    "truncate": "os.truncate(np.__file__, 0)",
    "mode": "os.chmod(np.__file__, 0)",
    "through-a-link": "os.symlink(np.__file__, 'link'); open('link', 'w')",
    "python": "open(os.__file__, 'r+')",
    "add": "open(os.path.join(os.path.dirname(os.__file__), 'sitecustomize.py'), 'w')",
    "remove": "import this; os.remove(this.__file__)",
}


def ask(python, expression):
    code = f"import os, sys, numpy, idna; print({expression})"
    return subprocess.check_output([python, "-c", code], text=True).strip()


@pytest.fixture(scope="module")
def built(new_project):
    recipes = {name: in_new_load(line) for name, line in CHANGES.items()}
    # Beside a package, where only this environment sees it.
    own = "path = os.path.join(np.__path__[0], 'notes.txt')", "open(path, 'w')", "os.remove(path)"
    project = new_project(own_locks=True)
    project.cases(recipes | {"own": in_new_load(*own)}, environments=ENVIRONMENTS)
    assert project("build").status == 0
    return project


def test_only_the_changed_package_is_new(built):
    files = "[os.stat(module.__file__).st_ino for module in (os, numpy, idna)]"
    old, new = (ask(python_of(built, name), files).split() for name in ("old", "new"))
    assert [one == other for one, other in zip(old, new, strict=True)] == [True, True, False]
    python = python_of(built, "new")
    assert ask(python, "idna.__version__, sys.prefix") == f"3.2 {python.parents[1]}"
    assert subprocess.check_output([python.with_name("f2py"), "-v"], text=True) == "2.2.6\n"
    found = ask(python, "__import__('ctypes.util').util.find_library('sqlite3')")
    assert found.startswith(f"{python.parents[1]}/lib/")


def test_a_step_cannot_change_what_another_environment_sees(built):
    run = built("run")
    for name in CHANGES:
        cell = run.cells[f"{name}/custom/old/new"]
        assert cell["verdict"] == "load-error", name
        assert "Other environments share this file" in cell["message"], name
    assert run.verdicts["own/custom/old/new"] == "match"
    assert ask(python_of(built, "old"), "numpy.__version__") == "2.2.6"


def test_an_environment_whose_python_is_gone_is_built_again(built):
    shutil.rmtree(python_of(built, "new").resolve().parents[1])
    run = built("run", "--fresh", "--case", "own")
    assert (run.status, run.moved["verdict"]) == (0, "match")
