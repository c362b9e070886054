"""Every compile-cache scenario in the real frameworks, and the parameter server's network."""

import shutil
import socket

import psutil
import pytest

from crossload.planning.cache_scenarios import KINDS
from support import ROOT

EXAMPLE = ROOT / "examples" / "caches"
ARGUMENTS = ["-f", EXAMPLE / "matrix.yaml", "--artifacts", "artifacts", "--locked"]
TRAINING = "mindspore-training/cache.parameter-server/mindspore-2.7.0/mindspore-2.7.0"


def failures(run):
    return {name: verdict for name, verdict in run.verdicts.items() if verdict != "match"}


def scenarios(run):
    return {cell["format"].removeprefix("cache.") for cell in run.cells.values()}


def test_mindspore_and_its_stale_hits(large_project):
    run = large_project()("run", *ARGUMENTS, "--case", "mindspore-*")
    assert (run.status, scenarios(run)) == (0, set(KINDS))
    stale = [
        f"mindspore-net/cache.{scenario}/mindspore-{version}/mindspore-{version}"
        for scenario in ("new-shape", "new-constant", "swapped-models")
        for version in ("2.7.0", "2.10.0")
    ]
    assert failures(run) == dict.fromkeys(stale, "mismatch") | {
        "mindspore-branches/cache.warm/mindspore-2.10.0/mindspore-2.7.0": "infer-error",
        TRAINING.replace("2.7.0", "2.10.0"): "write-error",
    }
    warm = {
        one["role"]: (one["hits"], one["entries"]) for one in run.cells[TRAINING]["cache"]["warm"]
    }
    assert warm == {"scheduler": (0, 0), "server": (1, 1), "worker": (1, 1)}


def test_torch_compile(large_project):
    run = large_project()("run", *ARGUMENTS, "--case", "torch-*")
    assert (run.status, scenarios(run)) == (0, set(KINDS) - {"parameter-server"})
    assert failures(run) == {"torch-cond/cache.warm/torch-2.14.1/torch-2.14.1": "cache-error"}


def with_mindspore(project, cases, more=""):
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True)
    environments = f"environments: {{mindspore: {{versions: 2.7.0, {more}}}}}"
    project.write(
        "matrix.yaml", f"{environments}\ndefaults: {{writers: mindspore-2.7.0}}\ncases: {{{cases}}}"
    )
    return project


def test_mindspore_sees_the_recipe_as_a_script_with_its_imports(large_project):
    # The two recipes have the same text, and only the module beside them differs.
    project = with_mindspore(
        large_project(), "a: {recipe: one/entry.py, cache: {other-model: {recipe: two/entry.py}}}"
    )
    for folder, model in (("one", "net"), ("two", "branches")):
        project.write(f"{folder}/entry.py", "from model import build, inputs\n")
        project.write(f"{folder}/model.py", (EXAMPLE / f"mindspore_{model}.py").read_text())
    assert list(project("run").verdicts.values()) == ["match"]


@pytest.mark.parametrize(
    ("line", "more", "said"),
    [
        ("", "variables: {GLOG_v: 3}", "gave no evidence"),
        ("mindspore.set_context(compile_cache_path=os.urandom(4).hex())", "", "left no entry"),
    ],
)
def test_a_cache_that_says_nothing_or_never_hits(large_project, line, more, said):
    project = with_mindspore(large_project(), "a: {recipe: own.py, cache: true}", more)
    project.write("own.py", f"{(EXAMPLE / 'mindspore_net.py').read_text()}\n{line}\n")
    (cell,) = (run := project("run")).cells.values()
    assert (run.status, cell["verdict"], said in cell["message"]) == (1, "cache-error", True)


def test_the_parameter_servers_network_is_its_own(new_project, runtime, request):
    project = with_mindspore(
        new_project(runtime, own_locks=True), "a: {recipe: own.py, cache: parameter-server}"
    )
    with socket.create_server(("127.0.0.1", 0)) as listening:
        port = listening.getsockname()[1]
        checks = f"import socket\nassert socket.socket().connect_ex(('127.0.0.1', {port}))\n"
        project.write("own.py", checks + (EXAMPLE / "mindspore_training.py").read_text())
        before = set(psutil.net_if_addrs())
        assert list(project("run").verdicts.values()) == ["match"]
    assert set(psutil.net_if_addrs()) == before
    if runtime == "docker":
        assert not request.getfixturevalue("daemon").networks.list(
            filters={"label": "crossload.worker"}
        )
