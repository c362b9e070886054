"""A case that did not change keeps its results, and any change has it judged anew."""

import os
import re
import shutil
import time
from pathlib import Path

import numpy as np

from crossload.util.hash_cache import SETTLED_NANOSECONDS
from support import in_new_infer, in_new_load

OFF = in_new_infer("out['y'] += 0.5")
REPORTS = ("results.json", "junit.xml", "summary.md", "details.json", "index.html")


def recalled(run):
    return set(re.findall(r"(\S+) is as it was last judged", run.stderr))


def remember(project, *commands):
    """Results are kept only of files that are old enough for a change to show in their times."""
    time.sleep(SETTLED_NANOSECONDS / 1e9)
    return [project(command) for command in commands]


def replace_in(path, old, new):
    """With the same size and time, as a careless copy would leave it."""
    before, content = path.stat(), path.read_bytes()
    assert old in content
    path.write_bytes(content.replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_recalled_results_give_the_same_reports(new_project):
    known = "known: [{cells: waived/custom/old/new, verdict: mismatch, reason: it is known}]\n"
    recipes = {"sound": "", "off": OFF, "waived": OFF, "raises": in_new_load("raise KeyError")}
    project = new_project().cases(recipes, extra=known)
    assert recalled(project("run", "--verbose")) == set()
    for command in ("run", "report"):
        (judged,) = remember(project, command)
        files = list(map(project.report, REPORTS))
        again = project(command, "--verbose")
        assert recalled(again) == recipes.keys()
        assert (again.status, again.stdout) == (1, judged.stdout)
        assert list(map(project.report, REPORTS)) == files
    one = project("run", "--verbose", "--cell", "off/custom/old/new")
    assert (recalled(one), one.verdicts) == (set(), {"off/custom/old/new": "mismatch"})
    fresh = project("run", "--verbose", "--fresh", "--case", "sound")
    assert (recalled(fresh), fresh.moved["cached"]) == (set(), False)

    for memo in Path(project.variables["CROSSLOAD_CACHE"]).glob("results/*"):
        memo.write_bytes(memo.read_bytes().replace(b"mismatch", b"match"))
    assert project("run").verdicts == judged.verdicts


def test_whatever_a_result_rests_on_has_its_case_judged_anew(new_project):
    project = new_project()
    elsewhere = project.write("../elsewhere/by.txt", "0")
    project.variables["TMPDIR"] = str(project.write("../tmp/.keep", "").parent)
    recipes = {
        "untouched": "",
        "recipe": in_new_infer("out['y'] += 0.0"),
        "module": in_new_infer("import helper", "out['y'] += helper.by"),
        "absent": in_new_infer(
            "from importlib.util import find_spec as f", "out['y'] += bool(f('later'))"
        ),
        "data": in_new_infer("out['y'] += int(open('by.txt').read())"),
        "elsewhere": in_new_infer(f"out['y'] += int(open({str(elsewhere)!r}).read())"),
        "tolerance": OFF,
        "waiver": OFF,
        "artifact": "",
        "reference": "",
        "outcome": "",
        "crash": in_new_load("os.abort()"),
    }
    settings = {"data": "files: by.txt", "tolerance": "tolerance: {atol: 0.9}"}
    own = "{model: rule.pkl, code: rule.py, inputs: x.npy, expected: y.npy}"
    known = "known: [{cells: waiver/*/*/new, verdict: mismatch, reason: so, until: 2999-01-01}]"
    project.model("rows * 2").write("by.txt", "0")
    project.write("helper.py", "by = 0")
    np.save(project.root / "x.npy", rows := np.arange(1.0, 9).reshape(4, 2))
    np.save(project.root / "y.npy", rows * 2)
    project.cases(recipes, settings, f"  golden: {own}\n{known}\n")
    assert project("run").status == 1
    remember(project, "run")
    before = project("run", "--verbose")
    assert recalled(before) == {*recipes, "golden"} - {"elsewhere", "crash"}
    assert not before.cells["crash/custom/old/new"]["cached"]

    stored = project.root / "artifacts"
    replace_in(project.root / "case_recipe.py", b"+= 0.0", b"+= 0.5")
    replace_in(project.root / "by.txt", b"0", b"1")
    replace_in(project.root / "helper.py", b"0", b"1")
    project.write("later.py", "")
    replace_in(elsewhere, b"0", b"1")
    replace_in(project.root / "matrix.yaml", b"atol: 0.9", b"atol: 0.1")
    replace_in(project.root / "matrix.yaml", b"2999", b"1999")
    replace_in(next(stored.glob("models/artifact/*/*/*/model/model.npz")), b"head", b"HEAD")
    next(stored.glob("models/reference/*/*/*/outputs/0.npy")).unlink()
    shutil.rmtree(stored / "outcomes/outcome/custom/old/new")
    np.save(project.root / "y.npy", rows * 3)
    after = project("run", "--verbose")
    assert recalled(after) == {"untouched"}
    moves = (cell for cell in after.cells.values() if cell["reader"] == "new")
    found = {cell["case"]: cell for cell in moves}
    assert {name: cell["verdict"] for name, cell in found.items()} == {
        **dict.fromkeys(["recipe", "module", "absent", "data", "elsewhere"], "mismatch"),
        **dict.fromkeys(["tolerance", "waiver", "golden"], "mismatch"),
        **dict.fromkeys(["artifact", "reference"], "write-error"),
        **dict.fromkeys(["untouched", "outcome"], "match"),
        "crash": "crash",
    }
    assert (found["waiver"]["waived"], found["outcome"]["cached"]) == (False, False)


def test_another_lock_or_machine_has_it_run_again(new_project):
    project = new_project(own_locks=True).cases({"a": ""}, {"a": "writers: new"})
    project("run")
    remember(project, "run")
    assert recalled(project("run", "--verbose")) == {"a"}
    project.variables["OPENBLAS_L2_SIZE"] = "131072"
    assert project("run").started_a_worker
    remember(project, "run")
    lock = next(project.root.glob("images/new.*.lock"))
    lock.write_text(re.sub(r'(?<="sha256": \[)', f'"{"0" * 64}", ', lock.read_text()))
    assert project("run").started_a_worker


def test_results_are_not_kept_under_a_lock_that_came_during_the_run(new_project):
    project = new_project(own_locks=True)
    # It is off by so little that its noise floor is measured, for which locks are read again.
    relocks = in_new_infer(
        "out['y'] *= 1 + 1e-4",
        f"lock = glob.glob({str(project.root)!r} + '/images/old.*.lock')[0]",
        "text = open(lock).read().replace('\"sha256\": [', '\"sha256\": [\"' + '0' * 64 + '\", ')",
        "'0' * 64 in open(lock).read() or open(lock, 'w').write(text)",
    )
    project.cases({"a": "", "b": f"import glob\n{relocks}"})
    project("run", "--case", "a")
    (during,) = remember(project, "run")
    assert during.cells["a/custom/old/new"]["cached"]
    assert "0" * 64 in next(project.root.glob("images/old.*.lock")).read_text()
    assert project("run", "--case", "a").started_a_worker
