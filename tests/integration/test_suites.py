"""The engine's part in a suite, with a small plugin whose members misbehave on purpose."""

import json

import pytest

from support import ENVIRONMENTS

HOST = """
from crossload.plugin import Plugin, Suite

SUITE = Suite(name="toys", worker="suite", formats=["pickle", "custom"], unit="toys")
PLUGIN = Plugin(api=1, package="toys", suites=[SUITE])
"""
SUITE = """
import os

import numpy as np

from crossload_worker.sdk.suites import Member, SuiteHooks

NEW = os.environ["ROLE"] == "new"


class Toy:
    def __init__(self, name):
        self.name = name
        if name == "Shipped":
            self.expected = lambda model: np.arange(4.0) * 2 + 0.01

    def inputs(self):
        return {"x": np.arange(4.0)}

    def build(self):
        if self.name.startswith("Broken"):
            raise ValueError("it takes no such data")
        return {"scale": 2}

    def infer(self, model, inputs):
        drift = {"Drifts": NEW, "Unsteady": os.getpid()}.get(self.name, 0)
        return inputs["x"] * model["scale"] + drift


def members():
    if os.environ.get("UNLISTABLE"):
        raise ImportError("no toys here")
    names = ["Sound", "Sound-fast", "Drifts", "Unsteady", "Broken", *["Young"] * NEW]
    names += ["Broken-{}".format(n) for n in range(10)]
    yield from (Member(name, name.partition("-")[0], ["pickle"]) for name in names)
    yield Member("Shipped", "Shipped", ["pickle"], tolerance=(0, 0.1))
    yield Member("Abstract", "Abstract", ["pickle"], left_out="it is a base class")


HOOKS = SuiteHooks(members=members, recipe=Toy)
"""


@pytest.fixture(scope="module")
def toys(new_project):
    def toys(settings="exclude: Broken-*", environments=ENVIRONMENTS):
        project = new_project()
        entry = "[crossload.plugins]\ntoys = toys.host:PLUGIN\n"
        project.write("site/toys-1.dist-info/entry_points.txt", entry)
        project.write("site/toys-1.dist-info/METADATA", "Name: toys\nVersion: 1\n")
        for name in ("__init__.py", "worker/__init__.py", "catalogue.toml"):
            project.write(f"site/toys/{name}", "")
        project.write("site/toys/host.py", HOST)
        project.write("site/toys/worker/suite/__init__.py", SUITE)
        project.add_to_path(project.root / "site")
        case = f"all: {{suite: toys, writers: [old, new], readers: new, {settings}}}"
        project.write("matrix.yaml", f"{environments}cases:\n  {case}\n")
        return project

    return toys


@pytest.fixture(scope="module")
def whole(toys):
    project = toys()
    return project, project("run")


def test_each_member_is_a_case(whole):
    _, run = whole
    moved = {c["case"]: c["verdict"] for i, c in run.cells.items() if i.endswith("/old/new")}
    assert moved == {
        **dict.fromkeys(["all-Sound", "all-Sound-fast", "all-Shipped"], "match"),
        "all-Drifts": "mismatch",
        **dict.fromkeys(["all-Abstract", "all-Broken", "all-Unsteady", "all-Young"], "skipped"),
    }
    assert run.status == 1
    assert run.verdicts["all-Young/pickle/new/new"] == "match"
    assert run.cells["all-Sound-fast/pickle/old/new"]["member"]["subject"] == "Sound"


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("Abstract", "left out: it is a base class"),
        ("Broken", "cannot build or save it: build raised ValueError: it takes no such data"),
        ("Unsteady", "it is not repeatable in old"),
        ("Young", "old does not have it"),
    ],
)
def test_a_member_that_is_skipped_says_why(whole, name, reason):
    assert reason in whole[1].cells[f"all-{name}/pickle/old/new"]["message"]


def test_outputs_that_come_with_a_member_are_its_reference(whole):
    assert whole[1].cells["all-Shipped/pickle/old/old"]["max_abs"] == pytest.approx(0.01)


def test_members_are_selected_as_any_case_is(whole):
    project, first = whole
    run = project("run", "--case", "all-Sound*")
    assert (run.status, len(run.cells), run.started_a_worker) == (0, 6, False)
    assert list(project("run", "--cell", "all-Drifts/pickle/old/new").by_reader) == ["new"]
    assert len(project("plan", "--case", "all").stdout.splitlines()) == len(first.cells)
    assert "all-Sound" in project("plan", "--case", "all-Suond").stderr


def test_jobs_for_each_writer_merge_into_the_whole(whole):
    project, first = whole
    for writer in ("old", "new"):
        project("run", "--writer", writer, "--reports", f"jobs/{writer}")
    assert project("report", "jobs").verdicts == first.verdicts


@pytest.mark.thorough
def test_a_writer_that_sets_most_members_aside_gives_no_answer(toys):
    run = toys("include: [Sound, Broken*]")("run", "--writer", "old")
    assert run.status == 3
    assert "11 of its 12 models fail in their own writer, old" in run.stdout


@pytest.mark.thorough
def test_a_writer_that_cannot_list_is_an_error_and_stops_no_other(toys):
    project = toys("include: Sound", ENVIRONMENTS.replace("ROLE: old", "ROLE: old, UNLISTABLE: 1"))
    run = project("run")
    assert (run.status, run.verdicts["all-Sound/pickle/new/new"]) == (3, "match")
    assert "no toys here" in run.cells["all/pickle/old/new"]["message"]


@pytest.mark.thorough
def test_a_glob_that_matches_no_member_is_refused(toys):
    run = toys("include: Suond")("plan")
    assert (run.status, "Sound" in run.stderr) == (2, True)


@pytest.mark.thorough
def test_explain_takes_a_members_cell(whole):
    found = json.loads(whole[0]("explain", "all-Drifts/pickle/old/new", "--json").stdout)
    assert found["verdict"] == "mismatch"
