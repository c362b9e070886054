"""Planning and reporting 20,000 cells against 2,000. Each cell is really run first."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from timing import CROSSLOAD, command, in_turns

# Readers of the last kind are off, so that a tenth of the cells have a failure to report.
RECIPE = """
import os
import numpy as np

def inputs():
    return {"x": np.random.normal(size=(8, 4))}

def build():
    return np.random.normal(size=(4, 4))

def save(model, path):
    np.save(path + "/model.npy", model)

def load(path):
    return np.load(path + "/model.npy") + (os.environ["KIND"] == "9")

def infer(model, inputs):
    return inputs["x"] @ model
"""


def measure(folder: Path) -> Iterator[str]:
    (folder / "recipe.py").write_text(RECIPE)
    variants = {str(kind): {"variables": {"KIND": kind}} for kind in range(10)}
    for name, cases in (("small", 20), ("large", 200)):
        matrix = {
            "environments": {"e": {"packages": "numpy==2.2.6", "variants": variants}},
            "defaults": {"recipe": "recipe.py", "writers": "e-*", "readers": "e-*"},
            "cases": {f"case-{number}": {"seed": number} for number in range(cases)},
        }
        (folder / f"{name}.yaml").write_text(json.dumps(matrix))
    crossload = partial(command, CROSSLOAD, cwd=folder)
    crossload("run", "-f", "large.yaml", "--runtime", "local", status=1)
    for stage, status in (("plan", 0), ("report", 1)):
        both = (
            partial(crossload, stage, "-f", f, status=status) for f in ("small.yaml", "large.yaml")
        )
        small, large = in_turns(3, *both)
        time, memory = (many / few for many, few in zip(large, small, strict=True))
        yield f"{stage}: {time:.1f}x the time, {memory:.1f}x the memory ({large} against {small})"
