"""Planning and reporting 20,000 cells, against 2,000 and against the first release."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from crossload.util.folders import remove
from first_release import check_out
from timing import Cost, against, command, in_turns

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
    own = _prepare(folder / "own", {**os.environ, "CROSSLOAD_CACHE": str(folder / "cache")})
    first = _prepare(folder / "first", check_out(folder / "0.1.0"))
    plans = (partial(own, "plan", "-f", f"{size}.yaml") for size in ("small", "large"))
    small, large = in_turns(3, *plans)
    time, memory = (many / few for many, few in zip(large, small, strict=True))
    yield f"plan: {time:.1f}x the time and {memory:.1f}x the memory ({large} against {small})"

    def report(crossload: Callable[..., Cost]) -> Cost:
        return crossload("report", "-f", "large.yaml", status=1)

    def of_all() -> Cost:
        remove(folder / "cache" / "results")
        return report(own)

    def of_one() -> Cost:
        (folder / "own" / "artifacts" / "outcomes" / "case-7").touch()
        return report(own)

    *costs, old = in_turns(3, of_all, partial(report, own), of_one, partial(report, first))
    for judged, cost in zip(("all cases", "no case", "one case"), costs, strict=True):
        yield f"report, {judged} to judge: {against(cost, old, '0.1.0')}"


def _prepare(folder: Path, variables: dict[str, str]) -> Callable[..., Cost]:
    """One case is run. The others differ only in name, so they get copies of what it stored."""
    remove(folder)
    folder.mkdir()
    (folder / "recipe.py").write_text(RECIPE)
    variants = {str(kind): {"variables": {"KIND": kind}} for kind in range(10)}
    for name, cases in (("matrix", 1), ("small", 20), ("large", 200)):
        matrix = {
            "environments": {"e": {"packages": "numpy==2.2.6", "variants": variants}},
            "defaults": {"recipe": "recipe.py", "writers": "e-*", "readers": "e-*"},
            "cases": {f"case-{number}": {"seed": 1} for number in range(cases)},
        }
        (folder / f"{name}.yaml").write_text(json.dumps(matrix))
    crossload = partial(command, sys.executable, "-m", "crossload", cwd=folder, variables=variables)
    crossload("run", "--runtime", "local", status=1)
    for stored in (folder / "artifacts" / kind / "case-0" for kind in ("models", "outcomes")):
        for number in range(1, 200):
            command("cp", "-r", stored, stored.with_name(f"case-{number}"))
    return crossload
