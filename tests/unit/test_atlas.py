"""`crossload atlas`, as far as it goes with no browser. tests/pages opens its page."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from crossload.cli import main
from crossload.core.verdicts import Verdict
from crossload.reports import json as json_report
from reported import report_of
from reported_suites import suite_report


@pytest.fixture
def atlas(tmp_path, monkeypatch):
    """Gives the page, and the rows of the list of silent changes."""
    monkeypatch.chdir(tmp_path)

    def atlas(*reports):
        for number, report in enumerate(reports):
            file = Path("jobs", str(number), "results.json")
            file.parent.mkdir(parents=True, exist_ok=True)
            # As an editor on Windows would save it.
            file.write_text(json_report.render(report), "utf-8-sig", newline="\r\n")
        assert main(["atlas", "jobs", "--markdown", "docs/silent.md"]) == 0
        rows = re.findall(r"^\| `.*", Path("docs/silent.md").read_text(), re.MULTILINE)
        return Path("atlas/index.html").read_text(), rows

    return atlas


def test_a_silent_change_is_one_row_for_its_subject_and_boundary(atlas, tmp_path, capsys):
    page, rows = atlas(suite_report(tmp_path, 8))
    assert rows == ["| `Drifts` | `1.9 -> 1.10` | `transform` | 0.25 |"]
    # Of 14 members in 6 pairs, two never run, and one not in the first writer's 3 pairs.
    assert "The atlas of 69 cells that ran is atlas/index.html." in capsys.readouterr().out
    assert page.count("<script") == 2
    assert "<img" not in page


@pytest.mark.parametrize(
    ("writer", "verdicts", "boundaries"),
    [
        (0, "match mismatch mismatch mismatch", ["1.0 -> 1.1"]),
        (0, "match mismatch match mismatch", ["1.0 -> 1.1", "1.2 -> 1.3"]),
        (0, "match match load-error mismatch", ["1.1 -> 1.3"]),
        (2, "mismatch match match mismatch", ["1.1 -> 1.0", "1.2 -> 1.3"]),
        (0, "match load-error crash match", []),
    ],
)
def test_a_boundary_is_where_the_answers_first_change(
    atlas, tmp_path, writer, verdicts, boundaries
):
    report = report_of(tmp_path, 1, 4, f"numpy-1.{writer}")
    by_reader = {f"numpy-1.{n}": Verdict(verdict) for n, verdict in enumerate(verdicts.split())}
    results = [replace(r, verdict=by_reader[r.cell.reader.name]) for r in report.results]
    _, rows = atlas(replace(report, results=results))
    assert [row.split(" | ")[1].strip("`") for row in rows] == boundaries


def test_a_model_that_never_matched_itself_is_no_silent_change(atlas, tmp_path):
    report = report_of(tmp_path, 1, 2)
    results = [replace(result, control=Verdict.MISMATCH) for result in report.results]
    assert atlas(replace(report, results=results))[1] == []


def test_jobs_give_the_page_of_one_run_and_a_gap_hides_no_answer(atlas, tmp_path):
    report = suite_report(tmp_path, 8)
    whole = atlas(report)
    halves = report.results[:40], report.results[40:]
    gaps = [replace(r, verdict=Verdict.ENV_ERROR) for r in halves[0] if r.verdict.is_answer]
    assert atlas(*(replace(report, results=part) for part in (*halves, gaps))) == whole


def test_the_results_of_the_first_release_are_read(tmp_path):
    cell = {"id": "a/custom/old/new", "case": "a", "format": "custom", "writer": "old"}
    cell |= {"reader": "new", "direction": "cross", "verdict": "crash", "message": "signal 11"}
    cell |= {"max_abs": None, "control": "match", "weak": False, "reason": None}
    (tmp_path / "old.json").write_text(json.dumps({"schema": 1, "cells": [cell]}))
    assert main(["atlas", str(tmp_path / "old.json"), "-o", str(tmp_path / "out")]) == 0
    assert "--cell a/custom/old/new" in (tmp_path / "out" / "index.html").read_text()


@pytest.mark.parametrize(
    ("content", "arguments", "said"),
    [
        ("", ["in/none.json"], "in/none.json cannot be read: No such file"),
        ("<xml>", ["in"], "in/results.json is not a run's results.json"),
        ('{"schema": 1, "cells": [{"id": "a", "case": "a"}]}', ["in"], "it has no 'format'"),
        ('{"schema": 2}', ["in"], "is from a newer crossload"),
        ('{"schema": 1, "cells": []}', ["in"], "have no cell"),
        ("", ["in", "-o", "in"], "in holds a run's reports"),
    ],
)
def test_what_is_wrong_is_named(tmp_path, monkeypatch, capsys, content, arguments, said):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("in/results.json").write_text(content)
    assert main(["atlas", *arguments]) == 2
    assert said in capsys.readouterr().err
