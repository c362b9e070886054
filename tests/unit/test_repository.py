"""What must stay true of the files that the project ships."""

import ast
import json
import re
import subprocess
import sys
from importlib.metadata import packages_distributions

import nox
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from crossload import config
from crossload.catalogue.formats import FORMATS
from crossload.catalogue.frameworks import FRAMEWORKS
from crossload.environments import platforms
from crossload.environments.locks import LockStore
from crossload.planning.plan import plan
from crossload.project.options import ProjectOptions
from crossload.project.project import load_project
from support import ROOT

HOST = ROOT / "harness" / "crossload"
PLUGINS = ROOT / "harness" / "crossload_plugins"
WORKER = ROOT / "harness" / "crossload_worker"
EXAMPLES = sorted(path.parent for path in ROOT.glob("examples/*/images"))


@pytest.mark.parametrize("folder", [ROOT, *EXAMPLES], ids=lambda p: p.name)
def test_the_committed_locks_are_current_and_hold_no_url(folder):
    if platforms.current().name != "linux-64":
        pytest.skip("the committed locks are for linux-64")
    environments, locks = (
        load_project(ProjectOptions(folder / "matrix.yaml")).matrix.environments,
        LockStore(folder),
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
    saved = {name for name, f in FORMATS.items() if f.saves and name.startswith(prefixes)}
    assert used >= saved - {"torch-export"}  # Its oldest torch has no export.
    tolerances = [case.tolerance for case in matrix.cases]
    assert all((t.rtol, t.atol, t.outputs) == (None, None, {}) for t in tolerances)
    assert all(entry.message for entry in matrix.known)


def test_the_worker_is_python_3_6():
    for path in WORKER.rglob("*.py"):
        assert ast.parse(path.read_bytes(), path, feature_version=(3, 6))


def test_few_modules_are_loose_at_the_top_of_the_host():
    assert len(list(HOST.glob("*.py"))) <= 8


def test_no_code_outside_the_plugins_names_a_framework_or_a_format():
    names = {*FORMATS, *FRAMEWORKS, *(m for entry in FRAMEWORKS.values() for m in entry.modules)}
    # Inputs and outputs are theirs, and the last is a tool that locks treat apart.
    names -= {"numpy", "pandas", "joblib"}
    for path in (*HOST.rglob("*.py"), *WORKER.rglob("*.py")):
        nodes = ast.walk(ast.parse(path.read_bytes()))
        texts = {node.value for node in nodes if isinstance(node, ast.Constant)}
        assert not texts & names, path


def test_every_format_has_a_row_in_the_docs_with_the_versions_tried():
    rows = re.findall(r"^\| `([\w-]+)`.*\d → .*\d", (ROOT / "docs/formats.md").read_text(), re.M)
    # Those of TVM are in the table of routes.
    assert set(rows) >= set(FORMATS) - {"tvm", "tvmc", "relay"}


def _imports(paths):
    nodes = (node for path in paths for node in ast.walk(ast.parse(path.read_bytes())))
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


def test_the_host_and_its_plugins_import_only_what_it_depends_on_and_no_pickle():
    project = nox.project.load_toml(ROOT / "pyproject.toml")["project"]
    listed = {Requirement(line).name for line in project["dependencies"]}
    # Only pytest itself loads the pytest plugin.
    listed |= {"distributed", "dask", "botocore", "urllib3", "pytest"}
    allowed = {"crossload", "crossload_plugins", *sys.stdlib_module_names} - {"pickle", "marshal"}
    for module, distributions in packages_distributions().items():
        if listed & set(map(canonicalize_name, distributions)):
            allowed.add(module)
    halves = [p for p in PLUGINS.rglob("*.py") if "worker" not in p.relative_to(PLUGINS).parts]
    assert set(_imports([*HOST.rglob("*.py"), *halves])) <= allowed | {"distributed"}


def test_help_imports_nothing_that_is_slow():
    command = [sys.executable, "-X", "importtime", "-m", "crossload", "--help"]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in said.splitlines()}
    assert "crossload.cli" in imported
    assert not imported & {"numpy", "yaml", "rich", "docker", "requests", "filelock", "asyncio"}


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
