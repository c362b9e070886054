"""A suite's cells are counted, and its failures are told of by cause."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from crossload.core.verdicts import Verdict
from crossload.core.waivers import Waiver
from crossload.reports import html, junit, markdown, terminal
from crossload.reports import json as json_report
from crossload.reports.causes import Anonymizer
from reported import report_of
from reported_suites import suite_report


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return suite_report(tmp_path_factory.mktemp("suite"), 40)


@pytest.fixture
def shown(capsys):
    def shown(report):
        terminal.show(report)
        return capsys.readouterr().out

    return shown


def changed(report, change):
    return replace(report, results=[replace(r, **change(r)) for r in report.results])


def test_the_terminal_has_one_grid_of_counts(report, shown):
    said = shown(report)
    assert said.splitlines()[:7] == [
        "all/custom  (numpy)",
        "  writer \\ reader   1.8  1.9  1.10",
        "  1.8   match       42   42   30",
        "        weak match  1    1    1",
        "        mismatch    -    -    2",
        "        load-error  -    -    10",
        "        skipped     3    3    3",
    ]
    assert "numpy-1.8   42 of 44 subjects, 43 of 45 members" in said
    assert [name for name in ("Flat", "Unsteady", "Young", "Toy1,") if name in said] == []


def test_a_cause_is_one_entry_that_names_its_members_and_mismatches_lead(report, shown):
    said = shown(report)
    assert said.count("rerun:") == 2
    assert said.index("Drifts (2 members, by 0.25)") < said.index("10 members, 20 cells: Toy0, ")
    entries = [line for line in markdown.render(report).splitlines() if line.startswith("- **")]
    assert [entry.partition(":")[0] for entry in entries] == [
        "- **mismatch** in 2 members, 4 cells",
        "- **load-error** in 10 members, 20 cells",
    ]


def test_causes_beyond_the_cap_are_named_and_are_on_the_page(report, shown):
    def own_cause(result):
        name = result.cell.case.name.translate(str.maketrans("0123456789", "abcdefghij"))
        fails = result.verdict is Verdict.MATCH and "Toy" in name
        return {"verdict": Verdict.LOAD_ERROR, "message": f"no {name}_x"} if fails else {}

    many = changed(report, own_cause)
    said = shown(many)
    assert said.count("rerun:") == 1 + 15
    assert "index.html has 26 more causes of errors, in Toy" in said
    assert "index.html has 31 more causes of errors" in markdown.render(many)
    assert dict(html.render(many))["index.html"].count("<section") == 42


def test_mismatches_in_other_outputs_are_other_entries(report, shown):
    def other_output(result):
        is_fast = result.differences and result.cell.case.name.endswith("fast")
        return {"differences": {"predict": ""}} if is_fast else {}

    assert shown(changed(report, other_output)).count("next: crossload explain") == 2


def test_known_breaks_are_only_counted(report, shown):
    def waived(result):
        return {"waiver": Waiver((result.cell.id,), result.verdict, "Accepted.", "matrix.yaml:9")}

    said = shown(changed(report, lambda result: waived(result) if result.is_problem else {}))
    assert "(load-error)  -    -    10" in said
    assert "Accepted." not in said
    assert "rerun:" not in said


def test_a_member_that_is_run_alone_is_shown_as_any_case(report, shown):
    alone = [result for result in report.results if result.cell.case.name == "all-Flat"]
    said = shown(replace(report, results=alone))
    assert said.startswith("all-Flat/custom")
    assert "its output is constant" in said


def test_ordinary_cases_beside_a_suite_keep_their_place(report, shown, tmp_path):
    both = replace(report, results=[*report.results, *report_of(tmp_path, 1, 5).results])
    for said in (shown(both), markdown.render(both), dict(html.render(both))["index.html"]):
        assert "case-0/custom/numpy-1.0/numpy-1.1" in said
        assert "all-Drifts/custom/numpy-1.8/numpy-1.10" in said


def test_the_page_has_a_section_for_each_cause_and_junit_has_every_cell(report):
    pages = dict(html.render(report))
    assert list(pages) == ["index.html", "report.css"]
    page = pages["index.html"]
    assert (page.count("<section"), page.count('class="counts"')) == (2, 1)
    assert all(name in page for name in ("all-Toy36", "Abstract", "Unsteady"))
    assert "<script" not in page
    root = ElementTree.fromstring(junit.render(report).encode())
    assert (len(root.findall("*/testcase")), root.get("failures")) == (46 * 6, "24")


def test_results_json_has_each_suites_coverage(report):
    (suite,) = json.loads(json_report.render(report))["suites"]
    assert (suite["case"], suite["suite"]) == ("all", "toys")
    # Young is not held against the first, which lacks it. Drifts has two members.
    assert [list(own.values()) for own in suite["coverage"]] == [
        ["numpy-1.8", 44, 42, 45, 43],
        ["numpy-1.9", 45, 43, 46, 44],
        ["numpy-1.10", 45, 43, 46, 44],
    ]
    assert [(one["reason"], one["members"]) for one in suite["left_out"]] == [
        ("it is a base class", ["Abstract"])
    ]
    (unsteady,) = suite["set_aside"]
    assert (unsteady["members"], len(unsteady["writers"])) == (["Unsteady"], 3)


NAMES = ["Dense", "MaxPooling2D", "Not", "Abs", "bert", "gpt2"]


@pytest.mark.parametrize(
    ("template", "one", "other"),
    [
        ("'{}' object has no attribute 'cst'", ("Dense", "Dense"), ("Dense", "_Inner")),
        ("layer {} expected 2 variables", ("Dense", "dense_1"), ("Dense", "max_pooling2d")),
        ("cannot import {}", ("Dense", "keras.core.dense"), ("Dense", "keras.max_pooling2d")),
        ("could not find an implementation for {}", ("Not", "Not(1)"), ("Abs", "Abs(13)")),
        ("{} has no attribute 'x'", ("bert", "BertConfig"), ("gpt2", "GPT2Config")),
        ("bad config={}", ("Dense", "{'units': 3}"), ("Dense", "{'size': {'a': [2, 2]}}")),
    ],
)
def test_a_members_name_does_not_split_a_cause(template, one, other):
    anonymizer = Anonymizer(NAMES)
    assert len({anonymizer.cause(template.format(said), own) for own, said in (one, other)}) == 1


def test_other_missing_parts_are_other_causes():
    messages = ["'Dense' object has no attribute 'a'", "'Dense' object has no attribute 'b'"]
    messages += ["No module named 'keras.engine'", "No module named 'keras.saving'"]
    assert len({Anonymizer(NAMES).cause(message, "Dense") for message in messages}) == 4
