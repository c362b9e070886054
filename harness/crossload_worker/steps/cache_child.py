"""One process of a compile cache's run. It runs its recipe as `python recipe.py` would."""

import faulthandler
import importlib
import json
import os
import pickle
import sys
import time
from typing import Any, Dict, List

import numpy as np

from crossload_worker.base import libraries, settings
from crossload_worker.base.journal import Journal
from crossload_worker.base.request import CacheRun, Request
from crossload_worker.sdk import arrays, caches, noise
from crossload_worker.steps.cache_launcher import RAISED
from crossload_worker.steps.model_step import ModelStep


class _Run(ModelStep):
    def __init__(self, request: Request, journal: Journal, name: str, change: str) -> None:
        super().__init__(request, journal)
        self._change = change
        is_second = name != request.code.recipe
        self._loads = not is_second and os.path.isdir(self._model_folder)
        if is_second:
            self._own = self._options = None
            self._inputs = os.path.join(request.outbox, "second inputs")
            self._imported = self._during("import", importlib.import_module, name)
        else:
            self._import()

    def outputs(self) -> arrays.Named:
        model = self._load(self._readers_seed) if self._loads else self._built()
        if self._change == "new-weights":
            self._during("build", noise.perturb, model, self._seed)
        if not os.path.isdir(self._inputs):
            self._call_seeded("inputs", self._store_inputs, model)
        return self._resume(model, self._infer(model))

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
    task = request.task
    assert isinstance(task, CacheRun)
    own = str(request.code.recipe)
    # A cache can be keyed on this file and on what its `import` statements name. It must be set
    # before the framework is imported, with the file's folder on the path under its real name.
    code = request.code._replace(path=[os.path.realpath(folder) for folder in request.code.path])
    request = request._replace(code=code)
    sys.argv = [os.path.join(code.path[0], own + ".py")]
    names = dict.fromkeys([own, *task.order])
    runs = {name: _Run(request, journal, name, task.change) for name in names}
    clock.append(time.perf_counter())
    outputs: arrays.Named = {}
    for name in task.order or [own]:
        for key, array in runs[name].outputs().items():
            outputs[f"{name}.{key}" if task.order else key] = array
    clock.append(time.perf_counter())
    journal.during("store", arrays.save, outputs, os.path.join(request.outbox, "outputs"))


def main() -> None:
    folder = sys.argv[1]
    with open(os.path.join(folder, "request.pickle"), "rb") as given:
        request, journal_path, preloaded = pickle.load(given)
    journal = Journal(journal_path)
    clock: List[float] = []
    faulthandler.enable(2)
    try:
        libraries.preload(preloaded)
        settings.adopt(request.settings)
        _run(request, journal, clock)
    except Exception as error:
        journal.failed(error)
        # An orderly exit would wait for the other processes.
        os._exit(RAISED)
    finally:
        counts = zip(
            (0, 0), *(cache.counters() for cache in caches.load_all().values() if cache.counters)
        )
        with open(os.path.join(folder, "counted.json"), "w") as file:
            json.dump([*map(sum, counts), clock[-1] - clock[0] if clock else 0.0], file)
        journal.note_scope(request)
    journal.enter("exit")
