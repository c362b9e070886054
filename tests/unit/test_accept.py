"""`crossload accept`, on results that the real comparator and the real report have made."""

import codecs
import json
from datetime import date

import numpy as np
import pytest
import yaml

from crossload import cli, config
from crossload.comparison.compare import compare
from crossload.comparison.describe import describe, differences, measure
from crossload.config.known_editor import LayoutError, edit_known
from crossload.core.matrix import Tolerance
from crossload.core.results import Report, Result
from crossload.core.tensors import open_folder
from crossload.core.verdicts import Verdict
from crossload.core.waivers import Waiver
from crossload.judging.waivers import find_obsolete, waive
from crossload.project.jobs import hash_plan
from crossload.project.options import ProjectOptions
from crossload.project.project import load_project
from crossload.reports import json as json_report
from crossload.util import globs
from crossload_worker.sdk import arrays

MATRIX = """\
# The team's matrix.
environments:
  old: {python: "3.11", packages: numpy==1.26.4}  # production
  new: {python: "3.11", packages: numpy==2.2.6}
defaults: {writers: old, readers: new}
cases:
  a: {recipe: recipe.py}
  b: {recipe: recipe.py}
"""
A, B = "a/custom/old/new", "b/custom/old/new"
REFUSED = {"verdict": Verdict.LOAD_ERROR, "message": "ValueError: no such layer as Gate"}
ENTRY = {"cells": [A], "verdict": "crash", "reason": "é: #1 'so'", "until": date(2999, 1, 2)}
OWN = "  # Kept.\n  - cells: [x]  # why\n    verdict: crash\n    reason: >\n      folded\n"


@pytest.fixture
def matrix(project, monkeypatch):
    monkeypatch.chdir(project.root)
    project.write("recipe.py", "")
    return project.write("matrix.yaml", MATRIX)


@pytest.fixture
def run(matrix):
    """Reports a run in which these cells fail and the others match, and gives its status."""

    def run(failures):
        project = load_project(ProjectOptions(matrix))
        match = {"verdict": Verdict.MATCH}
        found = (Result(cell, **failures.get(cell.id, match)) for cell in project.planned)
        results = [waive(result, project.matrix.known) for result in found]
        obsolete = find_obsolete(project.matrix, project.planned, results)
        report = Report(results, obsolete, [], plan=hash_plan(project))
        folder = project.options.reports_folder
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "results.json").write_text(json_report.render(report))
        return report.status

    return run


@pytest.fixture
def mismatch(tmp_path_factory):
    def tensors(named):
        folder = tmp_path_factory.mktemp("outputs") / "outputs"
        arrays.save(arrays.flatten(named), str(folder))
        return open_folder(folder)

    def mismatch(expected, actual):
        found = compare(tensors(expected), tensors(actual), Tolerance())
        return {
            "verdict": Verdict.MISMATCH,
            "message": describe(found),
            "differences": differences(found),
            "measures": {values.name: measure(values) for values in found.values},
        }

    return mismatch


def accept(*arguments):
    return cli.main(["accept", "--reason", "by design", *arguments])


def test_one_cause_is_one_entry_and_a_new_break_still_fails(matrix, run):
    assert run({A: REFUSED, B: REFUSED}) == 1
    assert accept("--until", "2999-01-02") == 0
    (entry,) = config.load(matrix).known
    assert (entry.cells, entry.reason, entry.until) == ((A, B), "by design", date(2999, 1, 2))
    assert matrix.read_text().startswith(MATRIX)
    assert run({A: REFUSED, B: REFUSED}) == 0
    assert run({A: REFUSED, B: REFUSED | {"message": "ValueError: no such layer as Pool"}}) == 1
    assert run({A: REFUSED, B: REFUSED, "a/custom/old/old": REFUSED}) == 1


@pytest.mark.parametrize(
    "form",
    [
        "Fail: Load model from /tmp/my café/{n}/model.onnx failed:/src/model.cc:14{n} IR {cause}",
        "Fail: /src/model.cc:9 ort::Model::Model(Proto&&, const Options{n}&) {cause}",
        "TypeError: <Layer object at 0x7f{n}a0> {cause}",
        "OSError: {cause} in tmpab{n}cd_ef, after 1.{n} s",
        "Error(s) in loading state_dict:\n\tKey {cause}\nsee run {n}",
        "HTTPError: {cause} at https://me:pass{n}@host.invalid/x",
    ],
)
def test_a_message_keeps_the_cause_and_drops_what_moves(run, form):
    def failing(n, cause):
        return {A: REFUSED | {"message": form.format(n=n, cause=cause)}}

    run(failing(1, "version is too new"))
    accept()
    assert run(failing(2, "version is too new")) == 0
    assert run(failing(1, "graph has a cycle")) == 1


def test_a_mismatch_is_accepted_only_for_the_outputs_that_differed(run, mismatch):
    # The shape, (2, 1), spells the names of the other two outputs.
    same = dict.fromkeys("012", np.ones((2, 1)))
    run({A: mismatch(same, same | {"0": np.zeros((2, 1))})})
    accept()
    assert run({A: mismatch(same, same | {"0": np.array([[1.0], [5.0]])})}) == 0
    assert run({A: mismatch(same, same | {"0": np.zeros(3)})}) == 1
    worse = {A: mismatch(same, same | dict.fromkeys("01", np.zeros((2, 1))))}
    assert run(worse) == 1
    accept()
    assert run(worse) == 0


@pytest.mark.parametrize("count", [2, 14])
@pytest.mark.parametrize("changed", [np.zeros(2), np.ones(3), np.ones(2, int), None])
def test_every_output_of_a_mismatch_is_covered(matrix, run, mismatch, count, changed):
    expected = {f"y{n}": np.ones(2) for n in range(count)}
    actual = {"other": np.ones(2)} if changed is None else dict.fromkeys(expected, changed)
    run({A: mismatch(expected, actual)})
    accept()
    assert all(entry.message for entry in config.load(matrix).known)
    assert run({A: mismatch(expected, actual)}) == 0


def test_selectors_give_each_part_of_one_run_its_own_reason(matrix, run):
    run({A: REFUSED, B: REFUSED})
    assert (accept("--case", "a"), accept("--reason", "other"), accept()) == (0, 0, 0)
    known = config.load(matrix).known
    assert [(e.cells, e.reason) for e in known] == [((A,), "by design"), ((B,), "other")]


def test_an_env_error_is_not_accepted(matrix, run, capsys):
    run({A: REFUSED, B: {"verdict": Verdict.ENV_ERROR, "message": "the index is down"}})
    assert accept() == 3
    assert [entry.cells for entry in config.load(matrix).known] == [(A,)]
    assert B in capsys.readouterr().err


def test_what_matches_again_is_no_longer_waived(matrix, run):
    run({A: REFUSED, B: REFUSED})
    accept()
    run({A: REFUSED})
    accept()
    assert [entry.cells for entry in config.load(matrix).known] == [(A,)]
    assert run({}) == 1
    accept()
    assert run({}) == 0


def test_an_obsolete_entry_that_cannot_be_cut_out_is_reported(matrix, run, capsys):
    matrix.write_text(f"{MATRIX}known: [{{cells: {B}, verdict: crash, reason: old}}]\n")
    run({A: REFUSED})
    assert accept() == 1
    assert "matrix.yaml:9: remove by hand" in capsys.readouterr().out
    assert len(config.load(matrix).known) == 2


@pytest.mark.parametrize(
    ("file", "text", "said"),
    [
        ("recipe.py", "x = 1", "is stale"),
        ("matrix.yaml", MATRIX.replace("2.2.6", "2.2.5"), "is stale"),
        ("artifacts/reports/results.json", '{"cells": [', "cannot be read"),
    ],
)
def test_results_that_are_not_of_this_project_are_refused(project, run, capsys, file, text, said):
    run({A: REFUSED})
    project.write(file, text)
    assert accept() == 2
    assert said in capsys.readouterr().err
    assert not config.load(project.root / "matrix.yaml").known


def test_bad_usage_changes_nothing(matrix, run):
    assert accept() == 2
    run({A: REFUSED})
    assert (accept("--reason", " "), accept("--until", "2001-01-01")) == (2, 2)
    assert matrix.read_text() == MATRIX


def test_a_link_and_the_mode_are_kept(matrix, run):
    real = matrix.rename(matrix.with_name("real.yaml"))
    real.chmod(0o640)
    matrix.symlink_to(real)
    run({A: REFUSED})
    accept()
    assert (matrix.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert config.load(real).known


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        MATRIX,
        MATRIX.rstrip(),
        f"---\n{MATRIX}# The end.\n...\n",
        f"{MATRIX}known:",
        f"known:  # none yet\n{MATRIX}",
        f"known:\n{OWN}\n{MATRIX}",
        f"{MATRIX}known:\n{OWN.rstrip()}",
        f"{MATRIX}known:\n- {{cells: x, reason: &r y}}\n-\n  cells: z\n  reason: *r\n\n# Last.\n",
        f"{MATRIX}known: [\n  {{cells: x}},  # why\n]\n",
        json.dumps(yaml.safe_load(MATRIX), indent=2),
    ],
)
def test_an_entry_is_only_inserted(text, newline, encoding):
    text = text.replace("\n", newline)
    data = edit_known(text.encode(encoding), [ENTRY], {})
    assert data.startswith(codecs.BOM_UTF8) == (encoding == "utf-8-sig")
    assert ENTRY in yaml.safe_load(data)["known"]
    edited = data.decode(encoding)
    assert edited.count("\n") == edited.count(newline)
    remaining = iter(edited)
    assert all(character in remaining for character in text)


@pytest.mark.parametrize("empty", ["[]", "~", "null"])
def test_an_empty_list_becomes_a_block(empty):
    edited = edit_known(f"known: {empty}  # none\n{MATRIX}".encode(), [ENTRY], {}).decode()
    assert edited.startswith(f"known:  # none\n  - cells:\n      - {A}\n")


def test_a_removal_takes_only_the_entrys_lines():
    after = "\n  # Also kept.\n  - {cells: y}\n"
    edited = edit_known(f"known:\n{OWN}{after}{MATRIX}".encode(), [], {0: None})
    assert edited.decode() == f"known:\n  # Kept.\n{after}{MATRIX}"


def test_an_edit_that_would_reach_further_is_refused():
    with pytest.raises(LayoutError):
        edit_known(b"known:\n- reason: &r x\n- reason: *r\n", [], {0: None})
    with pytest.raises(LayoutError):
        edit_known(b"known:\n- cells: &c\n  - x\n  - y\n- cells: *c\n", [], {0: [0]})


@pytest.mark.parametrize("name", ["a/onnx[opset=13]/b", "a*b?", "a[[]", "plain"])
def test_an_escaped_id_names_itself_alone(name):
    entry = Waiver((globs.escape(name), "glob/*"), Verdict.CRASH, "", "")
    assert globs.only_match(entry.cells[0]) == name
    assert (entry.names(name), entry.names("glob/x")) == (True, True)
    assert not any(map(entry.names, ["a/onnxo/b", "axby", "a[", f"{name}x"]))
