"""Work is never repeated, and stale work never reused."""

import os
import shutil
import time

import numpy as np
import pytest

from support import ENVIRONMENTS, ROOT, in_new_load

SCALED = """
def build():
    {find}
    model = sound_build()
    model["head"] *= scale
    return model
"""


def fresh(run):
    """The cases that had a cell run."""
    return {cell["case"] for cell in run.cells.values() if not cell["cached"]}


def test_a_second_run_starts_no_container(new_project, daemon):
    project = new_project("docker").cases({"a": "", "b": in_new_load("raise KeyError")})
    first = project("run")
    since = time.time()
    second = project("run")
    events = daemon.events(since=since, until=time.time(), filters={"event": "create"}, decode=True)
    assert list(events) == []
    assert (fresh(first), fresh(second)) == ({"a", "b"}, set())
    assert (second.status, second.verdicts) == (1, first.verdicts)


def test_an_edit_reruns_the_case_that_it_touches_and_no_other(new_project):
    project = new_project()
    finds = {
        "imports": "from helper import scale",
        "package": "from tools.deep import scale",
        "by-path": "import runpy; scale = runpy.run_path('script.py')['scale']",
        "optional": "import importlib.util as u; scale = 3 if u.find_spec('later') else 2",
        "listed": "from features import scale",
        "data": "scale = int(open('data/scale.txt').read()[-2])",
    }
    recipes = {name: SCALED.format(find=find) for name, find in finds.items()}
    settings = {"listed": "code: lib-1/features.py", "data": "files: data"}
    settings["by-path"] = "writers: new"
    project.cases(recipes | {"plain": ""}, settings)
    edits = {
        "helper.py": "imports",
        "tools/deep.py": "package",
        "script.py": "by-path",
        "lib-1/features.py": "listed",
        "data/scale.txt": "data",
        "unused.py": None,
    }
    for name in edits:
        project.write(name, "scale = 2\n")
    assert project("run").status == 0
    for name, case in edits.items():
        # The same size and time, which is all that a .pyc would look at.
        before = (project.root / name).stat()
        path = project.write(name, "scale = 3\n")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        run = project("run")
        assert (run.status, fresh(run)) == (0, {case} - {None}), name
    project.write("later.py", "")
    assert fresh(project("run")) == {"optional"}
    recipe = project.root / "case_plain.py"
    recipe.write_text(recipe.read_text().replace("+= 1", "+= 2"))
    assert fresh(project("run")) == {"plain"}
    assert len(list(project.root.glob("artifacts/models/plain/custom/old/*"))) == 2


def test_a_module_that_only_the_reader_imports_reruns_only_the_read(new_project):
    project = new_project().cases({"a": in_new_load("import patch", "model['head'] += patch.by")})
    assert project("run").verdicts["a/custom/old/new"] == "load-error"
    for by, verdict in ((0, "match"), (1, "mismatch")):
        project.write("patch.py", f"by = {by}")
        run = project("run")
        assert run.verdicts["a/custom/old/new"] == verdict
        assert run.cells["a/custom/old/old"]["cached"]


def test_a_module_that_is_found_by_listing_and_a_file_elsewhere_are_in_the_key(new_project):
    project = new_project()
    table = project.write("../elsewhere/scale.txt", "0")
    listing = "import pkgutil, plugins", "by = len(list(pkgutil.iter_modules(plugins.__path__)))"
    recipes = {
        "listed": in_new_load(*listing, "model['head'] += by"),
        "absolute": in_new_load(f"model['head'] += int(open({str(table)!r}).read())"),
        "unlisted": in_new_load("open('scale.txt')"),
    }
    for name in ("plugins/__init__.py", "scale.txt"):
        project.write(name, "")
    project.cases(recipes).variables["TMPDIR"] = str(project.write("../tmp/.keep", "").parent)
    run = project("run")
    assert [run.verdicts[f"{name}/custom/old/new"] for name in recipes] == [
        *("match", "match", "load-error")
    ]
    assert "lists under `files:`" in run.stdout
    project.write("plugins/clip.py", "")
    table.write_text("1")
    run = project("run")
    assert {run.verdicts[f"{name}/custom/old/new"] for name in ("listed", "absolute")} == {
        "mismatch"
    }


def test_a_change_to_an_adapter_is_not_blamed_on_the_model(new_project):
    project = new_project().model("rows * 2")
    np.save(project.root / "rows.npy", [1.0, 2.0])
    case = "cases: {a: {model: rule.pkl, code: rule.py, inputs: rows.npy}}"
    project.write("matrix.yaml", ENVIRONMENTS + case)
    assert list(project("run").moved["measures"]) == ["output"]
    later = shutil.copytree(ROOT / "harness", project.root.parent / "later")
    source = later / "crossload_worker" / "sdk" / "arrays.py"
    source.write_text(source.read_text().replace('"output"', '"result"'))
    project.variables["PYTHONPATH"] = str(later)
    run = project("read")
    assert (run.status, run.moved["verdict"]) == (3, "write-error")
    assert "another release of crossload recorded the reference" in run.moved["message"]
    run = project("run")
    assert (run.status, list(run.moved["measures"])) == (0, ["result"])


def test_tolerances_and_waivers_are_applied_anew_without_a_worker(new_project):
    recipes = {"a": in_new_load("model['head'] += 1e-3")}
    project = new_project().cases(recipes)
    assert project("run").status == 1
    run = project.cases(recipes, {"a": "tolerance: {atol: 0.1}"})("run")
    assert (run.status, run.started_a_worker) == (0, False)
    known = "known: [{cells: a/*/new, verdict: mismatch, reason: Drift.}]"
    run = project.cases(recipes, extra=known)("run")
    assert (run.status, run.cells["a/custom/old/new"]["waived"]) == (0, True)
    run = project.cases(recipes, {"a": "tolerance: {atol: 0.1}"}, known)("run")
    assert run.status == 1
    assert "now matches" in run.stdout


def test_what_the_machine_may_have_caused_is_tried_again(new_project):
    recipes = {
        "crash": in_new_load("os.abort()"),
        "waived": in_new_load("os.abort()"),
        "killed": in_new_load("os.kill(os.getpid(), 9)"),
        "memory": in_new_load("raise MemoryError"),
        "disk": in_new_load("raise RuntimeError('save failed') from OSError(28, 'full')"),
        "refused": in_new_load("raise ValueError"),
    }
    known = "known: [{cells: [waived/*, killed/*], verdict: crash, reason: Old bug.}]"
    project = new_project().cases(recipes, extra=known)
    project("run")
    assert fresh(project("run")) == {"crash", "killed", "memory", "disk"}


def test_fresh_and_another_runtime_repeat_reads_and_keep_artifacts(new_project, daemon):
    project = new_project().cases({"a": ""})
    project("run")
    for arguments in (["--fresh"], ["--runtime", "docker"]):
        run = project("run", *arguments)
        assert not any(cell["cached"] for cell in run.cells.values())
        assert "] write " not in run.stderr


def test_a_moved_project_keeps_its_work(new_project):
    project = new_project().cases({"a": ""})
    project("run")
    project.root = project.root.rename(project.root.with_name("moved"))
    assert not project("run").started_a_worker


@pytest.mark.thorough_in_docker
def test_the_stages_add_up_to_a_run_and_a_gap_is_never_a_pass(new_project, runtime):
    project = new_project(runtime).cases({"a": ""})
    assert [project(stage).status for stage in ("lock", "build")] == [0, 0]
    assert set(project("read").verdicts.values()) == {"write-error"}
    assert project("write", "--writer", "old").status == 0
    run = project("report")
    assert (run.status, list(run.verdicts.values())) == (3, ["match", "env-error"])
    run = project("read", "--reader", "new")
    assert (run.status, run.cells["a/custom/old/new"]["control"]) == (0, "match")
    assert "start old" not in run.stderr
    run = project("report")
    assert (run.status, list(run.verdicts.values())) == (0, ["match", "match"])


def test_write_fails_when_an_artifact_is_useless(new_project):
    run = new_project().cases({"a": "", "b": "def load(path):\n    return build()"})("write")
    assert (run.status, run.stdout.splitlines()[-1]) == (3, "1 of 2 artifacts are written.")


def test_the_rerun_command_runs_that_cell_alone(new_project):
    project = new_project().cases({"a": in_new_load("1 / 0"), "b": ""})
    (line,) = [line for line in project("run").stdout.splitlines() if "rerun:" in line]
    run = project(*line.split()[2:])
    assert (run.verdicts, fresh(run)) == ({"a/custom/old/new": "load-error"}, {"a"})


def test_a_run_that_cannot_start_leaves_no_old_report(new_project):
    project = new_project().cases({"a": ""})
    project("run")
    project.write("matrix.yaml", ENVIRONMENTS + "kases: {}")
    assert project("run").status == 2
    assert not list(project.root.glob("artifacts/reports/*"))


def test_two_runs_at_once_agree_on_one_artifact(new_project):
    unseeded = (
        "def build():\n    return {k: v * os.urandom(1)[0] + 1 for k, v in skeleton().items()}"
    )
    project = new_project().cases({"a": unseeded}, {"a": "readers: old"})
    runs = [project.start("run"), project.start("run")]
    assert [(run.communicate(), run.returncode)[1] for run in runs] == [0, 0]
    assert len(list(project.root.glob("artifacts/models/a/custom/old/*"))) == 1


def test_a_writers_worker_waits_for_its_reads(new_project):
    project = new_project().cases(
        {"a": ""}, {"a": "writers: [old, new], readers: [old, new], rollback: true"}
    )
    run = project("run", "--jobs", "1")
    assert (len(run.cells), run.stderr.count("] start ")) == (4, 2)
