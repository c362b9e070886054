import json

import pytest

from crossload.cli import main

ENVIRONMENTS = """\
environments:
  torch: {versions: [2.9.1, 2.10.0]}
  onnxruntime: {versions: [1.20.1]}
  pinned: {packages: [torch==2.6.0]}
  bare: {python: "3.11"}
"""


@pytest.fixture
def plan(project, monkeypatch, capsys):
    monkeypatch.chdir(project.root)
    project.write("net.py", "")

    def plan(case, *arguments, extra=""):
        project.write(
            "matrix.yaml", f"{ENVIRONMENTS}cases:\n  a: {{recipe: net.py, {case}}}\n{extra}"
        )
        status = main(["plan", "--json", *arguments])
        printed = capsys.readouterr()
        if status:
            return status, printed.err
        cells = json.loads(printed.out)["cells"]
        return {cell["id"].split("/", 2)[2]: cell["direction"] for cell in cells}

    return plan


def test_a_family_goes_forward_in_version_order_and_builds_nothing(plan, project):
    assert plan("writers: torch, readers: torch") == {
        "torch-2.9.1/torch-2.9.1": "same",
        "torch-2.9.1/torch-2.10.0": "upgrade",
        "torch-2.10.0/torch-2.10.0": "same",
    }
    assert sorted(path.name for path in project.root.iterdir()) == ["matrix.yaml", "net.py"]


@pytest.mark.parametrize("readers", ["torch, rollback: true", "[torch-2.9.1]"])
def test_a_rollback_is_planned_when_asked_for_or_named(plan, readers):
    assert plan(f"writers: torch, readers: {readers}")["torch-2.10.0/torch-2.9.1"] == "rollback"


def test_the_control_is_planned_though_the_writer_is_no_reader(plan):
    assert plan("writers: pinned, readers: [bare, torch-2.9.1]") == {
        "pinned/pinned": "same",
        "pinned/torch-2.9.1": "upgrade",
        "pinned/bare": "cross",
    }


def test_a_writer_that_cannot_load_the_format_has_no_control(plan):
    cells = plan("formats: onnx, writers: pinned, readers: onnxruntime")
    assert cells == {"pinned/onnxruntime-1.20.1": "cross"}


def test_a_case_left_with_no_reader_is_refused(plan):
    status, said = plan("writers: torch-2.10.0, readers: 'torch-2.9.*'")
    assert status == 2
    assert "matrix.yaml:7: case `a` has no reader" in said


def test_a_known_entry_must_name_a_cell(plan):
    known = "known: [{cells: a/custom/torch-2.9.0/*, verdict: crash, reason: x}]"
    status, said = plan("writers: torch, readers: torch", extra=known)
    assert status == 2
    assert "matrix.yaml:8: `a/custom/torch-2.9.0/*` matches no cell. Did you mean" in said


def test_selectors_narrow_each_other(plan):
    case = "writers: [torch, pinned], readers: torch"
    assert list(plan(case, "--writer", "torch", "--reader", "*2.9.1")) == [
        "torch-2.9.1/torch-2.9.1"
    ]
    assert len(plan(case, "--cell", "*/pinned/pinned", "--cell", "*/torch-2.10.0/*")) == 2
    assert plan(case, "--writer", "torch", "--reader", "pinned")[0] == 2
    status, said = plan(case, "--reader", "torch", "--reader", "pined")
    assert (status, "Did you mean `pinned`?" in said) == (2, True)


def test_the_json_has_the_documented_shape(project, capsys):
    project.cases({"a": ""})
    assert main(["plan", "--json", "-f", str(project.root / "matrix.yaml"), "--reader", "new"]) == 0
    cell = {"case": "a", "format": "custom", "writer": "old", "reader": "new"}
    printed = json.loads(capsys.readouterr().out)
    assert len(printed.pop("plan")) == 64
    assert printed == {
        "schema": 1,
        "cells": [{"id": "a/custom/old/new", **cell, "direction": "upgrade"}],
    }
