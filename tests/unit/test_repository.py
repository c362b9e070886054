"""What must stay true of the files that the project ships."""

import ast
import json
import re
import subprocess
import sys

import nox
import pytest

from crossload import config
from crossload.catalogue.frameworks import FORMATS
from crossload.environments import platforms
from crossload.environments.locks import Locks
from crossload.planning.plan import plan
from crossload.project.options import Options
from crossload.project.project import Project
from support import ROOT

WORKER = ROOT / "harness" / "crossload_worker"
EXAMPLES = sorted(path.parent for path in ROOT.glob("examples/*/matrix.yaml"))


@pytest.mark.parametrize("folder", [ROOT, *EXAMPLES], ids=lambda p: p.name)
def test_the_committed_locks_are_current_and_hold_no_url(folder):
    if platforms.current().name != "linux-64":
        pytest.skip("the committed locks are for linux-64")
    environments, locks = (
        Project(Options(folder / "matrix.yaml")).matrix.environments,
        Locks(folder),
    )
    assert all(map(locks.current, environments))
    committed = set((folder / "images").glob("*.lock"))
    assert committed == {locks.path(environment.lock_name) for environment in environments}
    assert not any("://" in path.read_text() for path in committed)


def test_the_default_matrix_covers_four_frameworks_at_default_tolerances():
    matrix = config.load(ROOT / "matrix.yaml")
    assert len(matrix.environments) >= 13
    assert len(plan(matrix)) >= 150
    used = {name for case in matrix.cases for name in case.formats}
    prefixes = ("gluon", "mxnet", "keras", "saved-model", "torch", "onnx")
    assert used >= {name for name, f in FORMATS.items() if f.saves and name.startswith(prefixes)}
    tolerances = [case.tolerance for case in matrix.cases]
    assert all((t.rtol, t.atol, t.outputs) == (None, None, {}) for t in tolerances)
    assert all(entry.message for entry in matrix.known)


def test_the_catalogue_and_the_worker_have_the_same_formats():
    modules = {path.stem.replace("_", "-") for path in (WORKER / "formats").glob("[a-z]*.py")}
    assert modules == set(FORMATS)


def test_every_format_has_a_row_in_the_docs_with_the_versions_tried():
    rows = re.findall(r"^\| `([\w-]+)`.*\d → .*\d", (ROOT / "docs/formats.md").read_text(), re.M)
    # Those of TVM are in the table of routes.
    assert set(rows) >= set(FORMATS) - {"tvm", "tvmc", "relay"}


def _imports(folder):
    nodes = (n for path in folder.rglob("*.py") for n in ast.walk(ast.parse(path.read_bytes())))
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


def test_host_and_worker_share_no_import_and_the_host_has_no_framework_or_pickle():
    forbidden = {"crossload_worker", "pickle", "torch", "tensorflow", "mxnet", "onnxruntime"}
    assert not forbidden & set(_imports(ROOT / "harness" / "crossload"))
    assert "crossload" not in set(_imports(WORKER))


def test_the_noxfile_needs_what_the_package_does():
    inline = nox.project.load_toml(ROOT / "noxfile.py")["dependencies"]
    assert inline == nox.project.load_toml(ROOT / "pyproject.toml")["project"]["dependencies"]


def test_one_import_gives_a_users_noxfile_its_sessions(project):
    environments = "environments: {numpy: {versions: [1.2, 1.20]}}\n"
    project.cases({"a": ""}, {"a": "writers: numpy-1.2, readers: numpy"}, environments=environments)
    project.write("noxfile.py", "import crossload.nox\n")

    def sessions(*arguments):
        command = [sys.executable, "-m", "nox", "--list", "--json", *arguments]
        listed = subprocess.check_output(command, cwd=project.root)
        return [session["session"] for session in json.loads(listed)]

    assert sessions() == ["matrix"]
    assert sessions("-s", "write", "read(numpy-1.20.0)") == [
        "write(numpy-1.2.0)",
        "read(numpy-1.20.0)",
    ]
