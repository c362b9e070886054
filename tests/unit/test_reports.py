import json
import threading
from dataclasses import replace
from xml.etree import ElementTree

import pytest
import xmlschema
from hypothesis import given
from hypothesis import strategies as st

from crossload import config
from crossload.core.results import Report, Result
from crossload.core.verdicts import Verdict
from crossload.core.waivers import Waiver
from crossload.planning.plan import plan
from crossload.reports import files, junit, terminal
from crossload.reports import json as json_report
from support import SHARED, Project

RERUN = ["crossload", "run", "-f", "my matrix.yaml", "--cell"]
WAIVER = Waiver(("*",), Verdict.CRASH, "An old <bug>.", "matrix.yaml:9")
NASTY = "\x1b[31m[red]<b>&]]></b>\x1b[0m\x00\x07\udc80\uffff\r\nend"
ANY_TEXT = st.text(st.characters(exclude_categories=[]) | st.sampled_from("\x1b[\r\n\ud800"))


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("reports"))
    project.write("net.py", "")
    matrix = """\
        environments: {torch: {versions: [1.13.1, 2.6.0]}}
        cases: {net.v2: {recipe: net.py, writers: torch, readers: torch}}
        """
    return plan(config.load(project.write("matrix.yaml", matrix)))


def everything(cells, text):
    results = [Result(cells[1], v, text, log=text, seconds=1234.56789) for v in Verdict]
    waiver = replace(WAIVER, reason=text)
    return Report([*results, Result(cells[0], Verdict.CRASH, text, waiver=waiver)], [waiver], RERUN)


@pytest.fixture(scope="module")
def schema():
    path = SHARED / "data" / "jenkins-xunit" / "junit-10.xsd"
    if not path.exists():
        pytest.skip("Jenkins's junit-10.xsd is not in ../shared")
    return xmlschema.XMLSchema(path)


@given(text=ANY_TEXT)
def test_junit_is_valid_whatever_was_printed(schema, cells, text):
    schema.validate(ElementTree.fromstring(junit.render(everything(cells, text)).encode()))


@pytest.mark.parametrize("text", ["", NASTY])
def test_junit_gives_each_verdict_its_element_even_with_no_message(cells, text):
    root = ElementTree.fromstring(junit.render(everything(cells, text)).encode())
    kinds = [[c.tag for c in test if c.tag != "system-out"] for test in root.iter("testcase")]
    failures, errors, skips = [["failure"]], [["error"]], [["skipped"]]
    assert kinds == [[], *failures * 8, *errors * 2, *skips * 2, *failures]
    assert (root.get("tests"), root.get("failures"), root.get("errors")) == ("14", "9", "2")


def test_a_junit_failure_has_its_cause_the_end_of_the_log_and_a_rerun(cells):
    log = "".join(f"line {number}\n" for number in range(5000))
    result = Result(cells[1], Verdict.LOAD_ERROR, NASTY, control=Verdict.CRASH, log=log)
    test = ElementTree.fromstring(junit.render(Report([result], [], RERUN)).encode())[0][0]
    assert test.get("classname") == "net_v2.custom"
    assert test.get("name") == "torch-1.13.1 -> torch-2.6.0"
    failure = test.find("failure")
    assert failure.get("message").startswith("load-error: [red]<b>&]]></b>")
    assert "the model never worked" in failure.text
    assert "crossload run -f 'my matrix.yaml' --cell net.v2/custom/torch-1.13.1/" in failure.text
    assert failure.text.endswith("line 4999")
    assert "line 0" not in failure.text


def test_results_json_has_the_documented_shape(cells):
    result = Result(cells[1], Verdict.MISMATCH, "no", 0.41, Verdict.MATCH, seconds=0.31)
    content = json.loads(json_report.render(Report([result], [], RERUN)))
    assert (content["schema"], content["status"]) == (1, 1)
    assert content["cells"] == [
        {
            "id": "net.v2/custom/torch-1.13.1/torch-2.6.0",
            "case": "net.v2",
            "format": "custom",
            "writer": "torch-1.13.1",
            "reader": "torch-2.6.0",
            "direction": "upgrade",
            "verdict": "mismatch",
            "message": "no",
            "max_abs": 0.41,
            "control": "match",
            "measures": {},
            "differences": {},
            "scope": None,
            "backend": None,
            "device": None,
            "cache": None,
            "weak": False,
            "rounding": False,
            "floor_ratio": None,
            "metric": None,
            "effect": None,
            "coverage": None,
            "cause": None,
            "counterexample": None,
            "costs": None,
            "set_aside": False,
            "synthetic": False,
            "warnings": [],
            "waived": False,
            "reason": None,
            "cached": False,
            "seconds": 0.31,
        }
    ]


def test_the_terminal_shows_a_grid_with_waived_and_weak_cells(cells, capsys):
    results = [
        Result(cells[0], Verdict.MATCH, "weak: constant", weak=True),
        Result(cells[1], Verdict.CRASH, waiver=WAIVER),
        Result(cells[2], Verdict.MATCH),
    ]
    terminal.show(Report(results, [], RERUN))
    shown = capsys.readouterr().out
    assert shown.splitlines()[:4] == [
        "net.v2/custom  (torch)",
        "  writer \\ reader  1.13.1      2.6.0",
        "  1.13.1           weak match  (crash)",
        "  2.6.0            -           match",
    ]
    assert "An old <bug>." in shown
    assert "weak: constant" in shown


def test_a_terminal_gets_colours_and_no_tabs(cells, capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    terminal.show(Report([Result(cells[1], Verdict.CRASH, "a\tb")], [], RERUN, notes=["A note."]))
    shown = capsys.readouterr().out
    assert shown.endswith("\x1b[33mA note.\x1b[0m\n\n\x1b[1;31m1 cell: 1 crash\x1b[0m\n")
    assert "\t" not in shown


def test_the_terminal_groups_failures_that_differ_only_in_paths_and_times(cells, capsys):
    messages = ["[09:01:02] bad /tmp/a/m.pt at 0x1f", "[10:59:00] bad /in/m.pt at 0xe2", NASTY]
    results = [Result(c, Verdict.LOAD_ERROR, m) for c, m in zip(cells, messages, strict=True)]
    terminal.show(Report(results, [], RERUN))
    shown = capsys.readouterr().out
    assert (shown.count("rerun:"), shown.count("likewise:")) == (2, 1)
    assert "[red]<b>&]]></b>" in shown
    assert "\x1b" not in shown


def test_a_large_report_gives_the_same_files_from_two_processes(cells, tmp_path, monkeypatch):
    def written(folder):
        files.write(everything(cells, NASTY), folder)
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    alone = written(tmp_path / "alone")
    monkeypatch.setattr(files, "_MANY_CELLS", 1)
    monkeypatch.setattr(threading, "active_count", lambda: 1)
    assert written(tmp_path / "forked") == alone
    (tmp_path / "blocked" / "index.html").mkdir(parents=True)
    with pytest.raises(IsADirectoryError):
        written(tmp_path / "blocked")
