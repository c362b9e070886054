"""How often `--max-slowdown 1.25` fails a lock against itself, and a model that works twice."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

from timing import CROSSLOAD

_RUNS = 20
_MATRIX = """\
environments:
  base: {python: "3.11", packages: [scikit-learn==1.5.2, numpy==1.26.4]}
  itself: {python: "3.11", packages: [scikit-learn==1.5.2, numpy==1.26.4]}
  twice: {python: "3.11", packages: [scikit-learn==1.5.2, numpy==1.26.4], variables: {CALLS: "2"}}
cases:
  forest: {recipe: forest.py, formats: pickle, writers: base, readers: [itself, twice]}
"""
_RECIPE = """\
import os

import numpy as np
from sklearn.ensemble import RandomForestRegressor

ROWS = np.random.RandomState(0).rand(500, 8)

def inputs():
    return {"x": ROWS}

def build():
    return RandomForestRegressor(30, random_state=0).fit(ROWS, ROWS.sum(axis=1))

def infer(model, inputs):
    return [model.predict(inputs["x"]) for _ in range(int(os.environ.get("CALLS", 1)))][0]
"""


def measure(folder: Path) -> Iterator[str]:
    (folder / "matrix.yaml").write_text(_MATRIX)
    (folder / "forest.py").write_text(_RECIPE)
    cells = []
    for _ in range(_RUNS):
        command = [str(CROSSLOAD), "run", "--runtime", "local", "--max-slowdown", "1.25"]
        subprocess.run(command, cwd=folder, capture_output=True)
        cells += json.loads((folder / "artifacts/reports/results.json").read_bytes())["cells"]
    for reader in ("itself", "twice"):
        own = [cell for cell in cells if cell["reader"] == reader]
        ratios = [cell["costs"]["slowdown"] for cell in own]
        failed = sum(cell["verdict"] == "slowdown" for cell in own)
        yield f"{reader} fails {failed} of {_RUNS} runs, at {min(ratios):.2f} to {max(ratios):.2f}"
