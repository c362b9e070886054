"""One process of a compile cache's run. It runs its recipe as `python recipe.py` would."""

import faulthandler
import importlib
import json
import os
import sys
import time
from typing import Any, Dict, List

import numpy as np

from crossload_worker import arrays, caches, libraries, noise, settings
from crossload_worker.journal import Journal
from crossload_worker.launches import RAISED
from crossload_worker.models import ModelStep, Request


class _Run(ModelStep):
    def __init__(self, request: Request, journal: Journal, name: str) -> None:
        super().__init__(request, journal)
        self._change = request["launch"]["change"]
        self._is_second = name != request["code"]["recipe"]
        self._loads = not self._is_second and os.path.isdir(os.path.join(request["in"], "model"))
        if self._is_second:
            self._supplied, self._inputs = None, os.path.join(request["out"], "second inputs")
            self._imported = self._during("import", importlib.import_module, name)
        else:
            self._import()

    def outputs(self) -> arrays.Named:
        model = self._load(self._readers_seed) if self._loads else self._built()
        if self._change == "new-weights":
            self._during("build", noise.perturb, model, self._seed)
        if not os.path.isdir(self._inputs):
            self._seeded("inputs", self._store_inputs, model)
        return self._resumed(model, self._infer(model))

    def _given(self, model: Any) -> Any:
        inputs = super()._given(model)
        return _with_another_row(inputs) if self._change == "new-shape" else inputs


def _with_another_row(inputs: Dict[str, Any]) -> Dict[str, Any]:
    rows = next((values.shape[:1] for values in inputs.values() if values.ndim), None)
    return {
        name: np.concatenate([values[-1:], values]) if values.shape[:1] == rows else values
        for name, values in inputs.items()
    }


def _run(request: Request, journal: Journal, clock: List[float]) -> None:
    own, order = request["code"]["recipe"], request["launch"]["order"]
    # MindSpore keys its cache on this file and on what its `import` statements name. It must be
    # set before that is imported, and the file's folder must be on the path under its real name.
    request["code"]["path"] = list(map(os.path.realpath, request["code"]["path"]))
    sys.argv = [os.path.join(request["code"]["path"][0], own + ".py")]
    runs = {name: _Run(request, journal, name) for name in dict.fromkeys([own, *order])}
    clock.append(time.perf_counter())
    outputs: arrays.Named = {}
    for name in order or [own]:
        for key, array in runs[name].outputs().items():
            outputs[f"{name}.{key}" if order else key] = array
    clock.append(time.perf_counter())
    journal.during("store", arrays.save, outputs, os.path.join(request["out"], "outputs"))


def main() -> None:
    folder = sys.argv[1]
    with open(os.path.join(folder, "request.json"), encoding="utf-8") as file:
        request = json.load(file)
    journal = Journal(request["journal"])
    clock: List[float] = []
    faulthandler.enable(2)
    try:
        libraries.preload(request["libraries"])
        settings.adopt(request["settings"])
        _run(request, journal, clock)
    except Exception as error:
        journal.failed(error)
        # An orderly exit would wait for the other processes.
        os._exit(RAISED)
    finally:
        counts = zip(*(cache.counted() for cache in caches.ALL.values()))
        with open(os.path.join(folder, "counted.json"), "w") as file:
            json.dump([*map(sum, counts), clock[-1] - clock[0] if clock else 0.0], file)
        journal.note_scope(request)
    journal.note("phase", name="exit")
