"""What the host asks for is what the worker parses, and the keys of stored work do not move."""

import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from crossload import config
from crossload.core import tasks
from crossload.core.matrix import Code, Conversion, Link
from crossload.execution.request import build_request
from crossload.execution.snapshot import snapshots
from crossload.planning.plan import plan
from crossload_worker.base import request as parsed

CONVERSION = Conversion("onnx", None, "", {"opset": 13}, None, {}, {"x": Link("y")}, {}, (), None)
ASKED = {"to": "onnx", "options": {"opset": 13}, "using": None, "shapes": {}, "flags": []}
ASKED |= {"inputs": [["x", "y", []]], "outputs": []}
DEBUG = {"label": "again", "layers": True, "rebuilt": False, "seed": 0}
RUN = {"cached": True, "order": [], "change": "", "variables": [], "distributed": False}
EDIT = {"module": "lower_ir_version", "file": "net.onnx", "format": "onnx"}
TASKS = [
    (tasks.Write(), parsed.Write(["pickle"]), {}),
    (tasks.Read(timed=True), parsed.Read(True, False, None, 0), {}),
    (tasks.Read(nudge=2), parsed.Read(False, False, None, 2), {"nudge": 2}),
    (
        tasks.Read(debug=tasks.DebugRead("again", layers=True)),
        parsed.Read(False, False, parsed.DebugRead(**DEBUG), 0),
        {"probe": DEBUG},
    ),
    (
        tasks.Convert(CONVERSION),
        parsed.Convert(converters=["skl2onnx"], **ASKED),
        {"conversion": ASKED},
    ),
    (
        tasks.Resave("joblib"),
        parsed.Resave("joblib", False),
        {"resave": {"to": "joblib", "tidy": False}},
    ),
    (
        tasks.Resave("onnx", edit=tasks.FileEdit(**EDIT, what="lower its IR version")),
        parsed.Resave("onnx", False, parsed.FileEdit(**EDIT)),
        {"resave": {"to": "onnx", "tidy": False, "edit": EDIT}},
    ),
    (tasks.CacheRun(Code(Path("/"), None), cached=True), parsed.CacheRun(**RUN), {"launch": RUN}),
]


@pytest.mark.parametrize(("task", "wanted", "key"), TASKS)
def test_each_task_arrives_and_keeps_its_key(project, task, wanted, key):
    project.cases({"a": ""}, {"a": "formats: pickle, seed: 7"})
    step = replace(plan(config.load(project.root / "matrix.yaml"))[0].expected.source, task=task)
    view = SimpleNamespace(inbox=Path("/in"), outbox=Path("/out"))
    worker = SimpleNamespace(view=view, is_users_own=False, is_contained=True)
    snapshot = snapshots({step.case.code})[step.case.code]
    line = json.dumps(build_request([step], {}, snapshot, worker, Path("/cwd")))
    request = parsed.parse_request(json.loads(line))
    assert type(request.task) is type(wanted)
    assert request.task == wanted
    assert (request.seed, request.code.recipe, request.model) == (7, "case_a", None)
    assert json.loads(json.dumps(task.key)) == key
