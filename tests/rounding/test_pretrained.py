"""Pretrained models across a real upgrade: it is rounding, and no planted change is."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from crossload.comparison import noise
from crossload.comparison.compare import compare
from crossload.core.matrix import Tolerance
from crossload.core.tensors import open_file
from support import ROOT, run_plainly

OLD = (
    "sentence-transformers==3.4.1 transformers==4.49.0 peft==0.14.0 torch==2.6.0 "
    "torchvision==0.21.0 timm==1.0.15 onnxruntime==1.20.1 onnx==1.17.0"
)
NEW = (
    "sentence-transformers==6.3.0 transformers==5.27.1 peft==0.22.0 torch==2.14.1 "
    "torchvision==0.29.2 timm==1.0.32 onnxruntime==1.32.0"
)
TEXT = ["minilm", "minilm-onnx", "e5", "reranker", "sst2", "distilgpt2", "flan-t5"]
MODELS = [*TEXT, "resnet-18", "resnet-18-onnx", "resnet-50", "dinov2", "whisper", "wav2vec2"]
# A ResNet has no LayerNorm. Its BatchNorm's epsilon moves it little more than rounding can.
TOO_SMALL = {("resnet-50", "plant-epsilon")}
DEFAULT = Tolerance()


@pytest.fixture(scope="module")
def planted(large_project):
    project = large_project()
    shutil.copy(Path(__file__).with_name("plants.py"), project.root)
    for side, packages in (("old", OLD), ("new", NEW)):
        project.write("main.py", f"import plants\nplants.main({side!r}, {noise.RUNS})\n")
        for package in ("crossload_worker", "crossload_plugins"):
            if not (link := project.root / package).exists():
                link.symlink_to(ROOT / "harness" / package)
        run_plainly(project, "main.py", packages.split())
    return project


def judge(folder, actual):
    """Whether it matches, and its ratio to the floor if that was measured."""
    expected = open_file(folder / "old.npz")
    comparison = compare(expected, open_file(actual), DEFAULT)
    if comparison.matches or not noise.may_be_rounding(comparison, DEFAULT):
        return "within tolerance" if comparison.matches else "mismatch", None
    nudged = list(map(open_file, sorted(folder.glob("nudged-*"))))
    found = noise.weigh(comparison, expected, nudged)
    return "rounding" if found.passes else "mismatch", found.ratio


def plant_in_outputs(folder):
    """Move one row, and one value, of the first output by a thousandth of its spread."""
    for label in ("row", "value"):
        outputs = dict(np.load(folder / "new.npz"))
        first = next(iter(outputs.values()))
        place = -1 if label == "row" else np.unravel_index(first.size // 3, first.shape)
        first[place] += first.std() / 1000
        np.savez(folder / f"plant-{label}", **outputs)


@pytest.mark.parametrize("name", MODELS)
def test_no_plant_passes_as_rounding(planted, name):
    folder = planted.root / "outputs" / name
    plant_in_outputs(folder)
    upgrade = judge(folder, folder / "new.npz")
    plants = {path.stem: judge(folder, path) for path in sorted(folder.glob("plant-*"))}
    print(name, upgrade, plants)
    assert upgrade[0] != "mismatch"
    verdicts = [one[0] for plant, one in plants.items() if (name, plant) not in TOO_SMALL]
    assert "rounding" not in verdicts
    assert verdicts.count("mismatch") >= 4


def test_each_passes_the_upgrade_with_no_tolerance(planted):
    cases = {}
    for name in MODELS:
        original = name.removesuffix("-onnx")
        model = f"models/{name}" + ("" if name == original else ".onnx")
        cases[name] = {"model": model, "inputs": f"inputs/{original}.npz"}
    # These have a call of their own for text.
    planted.write("texts.txt", "The night train was late again.\nWhat does a heat pump cost?\n")
    for name in ("minilm", "e5"):
        cases[name]["inputs"] = "texts.txt"
    environments = {"old": {"packages": OLD.split()}, "new": {"packages": NEW.split()}}
    defaults = {"writers": "old", "readers": "new", "timeout": 900}
    matrix = {"environments": environments, "defaults": defaults, "cases": cases}
    planted.write("matrix.yaml", json.dumps(matrix))
    run = planted("run")
    moved = {c["case"]: c for c in run.cells.values() if c["reader"] == "new"}
    print({name: cell.get("floor_ratio") for name, cell in moved.items()})
    assert {name: c["verdict"] for name, c in moved.items()} == dict.fromkeys(MODELS, "match"), run
    assert moved["whisper"]["rounding"]
