"""bisect and explain on real breaks."""

import json
import math
import re
import shutil
from pathlib import Path

import pytest
import yaml

from crossload.environments import releases
from support import SHARED

pytestmark = pytest.mark.skipif(not (SHARED / "breaks").is_dir(), reason="../shared is absent")
LEAVES = SHARED / "data" / "leaves"
TRUTHS = {p.parent.name: yaml.safe_load(p.read_bytes()) for p in SHARED.glob("breaks/*/truth.yaml")}


def ask(project, command, name, writer, reader, *flags):
    environments = {key: TRUTHS[name]["environments"][key] for key in (writer, reader)}
    case = {
        "recipe": str(SHARED / "breaks" / name / "recipe.py"),
        "writers": writer,
        "readers": reader,
    }
    project.write("matrix.yaml", json.dumps({"environments": environments, "cases": {"a": case}}))
    run = project(command, f"a/custom/{writer}/{reader}", "--json", *flags)
    return run, json.loads(run.stdout)


def boundary(found):
    return found["package"], found["last_good"], found["first_bad"]


def is_logarithmic(run, package, low, high):
    """Both ends count as built, whether or not they were already."""
    ends = sorted(map(releases.parse_version, (low, high)))
    listed = releases.on_pypi(package, [], Path())
    count = sum(ends[0] <= v <= ends[1] for v in listed if not v.is_prerelease)
    trials = set(re.findall(r"(?:read|write) \S*?([^/ ]+_[0-9a-f]{6})", run.stderr))
    assert trials or count <= 2
    return len(trials) + 2 <= math.ceil(math.log2(count)) + 2


@pytest.mark.parametrize("name", [name for name in TRUTHS if "first_bad" in TRUTHS[name]])
def test_bisect_finds_the_first_bad_release(large_project, name):
    truth = TRUTHS[name]["first_bad"]
    run, found = ask(large_project(), "bisect", name, *truth["cell"])
    assert boundary(found) == boundary(truth)
    package = {"pytorch": "torch", "xgboost-cpu": "xgboost"}.get(truth["package"], truth["package"])
    assert is_logarithmic(run, package, *(end.rpartition("-")[2] for end in truth["cell"]))


@pytest.mark.parametrize(
    ("name", "ends", "flags", "wanted"),
    [
        (
            "numpy2-pickle-rollback",
            "sklearn-1.5.2-numpy-2.0.2 sklearn-1.5.2-numpy-1.24.4",
            [],
            "numpy 1.26.1 1.26.0",
        ),
        (
            "cloudpickle-lambda-python-version",
            "sklearn-1.5.2-py3.10 sklearn-1.5.2-py3.12",
            [],
            "python 3.10 3.11",
        ),
        ("ort-ir-version-rollback", "ort-1.20.1 ort-1.14.1", [], "onnxruntime 1.18.0 1.17.3"),
        (
            "sklearn-tree-proba-counts",
            "sklearn-1.3.2 sklearn-1.7.0",
            [],
            "scikit-learn 1.5.2 1.6.0",
        ),
        (
            "xgboost-base-score-rollback",
            "xgboost-3.1.1 xgboost-2.1.4",
            ["--side=writer"],
            "xgboost-cpu 3.0.5 3.1.0",
        ),
    ],
)
def test_bisect_in_other_directions(large_project, name, ends, flags, wanted):
    _, found = ask(large_project(), "bisect", name, *ends.split(), *flags)
    assert boundary(found) == tuple(wanted.split())


@pytest.mark.parametrize(
    "good",
    [
        ["--from", "lightgbm==2.1.2"],
        ["--expected", LEAVES / "lg_rf_iris_expected.npy", "--to", "lightgbm==2.1.2"],
    ],
    ids=["from", "expected"],
)
def test_check_bisects_a_random_forest_from_2018(large_project, good):
    model, inputs = LEAVES / "lg_rf_iris.model", LEAVES / "iris_inputs.npy"
    run = large_project()(
        "check", model, "--inputs", inputs, *good, "--to=lightgbm==4.6.0", "--bisect"
    )
    assert (run.status, "lightgbm 2.2.3 is the first to give this mismatch" in run.stdout) == (
        1,
        True,
    )
    assert is_logarithmic(run, "lightgbm", "2.1.2", "4.6.0")


def test_explain_names_the_node_in_a_recipe_and_in_a_file(large_project):
    project = large_project()
    _, found = ask(project, "explain", "ort-avgpool-ceil-mode", "ort-1.20.1", "ort-1.23.2")
    assert (found["first_divergence"], found["weights_differ"]) == ("AveragePool:y", False)
    shutil.copy(
        next(project.root.glob("artifacts/models/*/*/*/*/model/*")), project.root / "pool.onnx"
    )
    run = project("check", "pool.onnx", "--from=onnxruntime==1.20.1", "--to=onnxruntime==1.23.2")
    (cell,) = (name for name, verdict in run.verdicts.items() if verdict == "mismatch")
    assert "the first to diverge is AveragePool:y" in project("explain", cell).stdout
