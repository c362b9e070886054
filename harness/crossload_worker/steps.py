"""The two things that a worker does: make an artifact, and read one."""

import faulthandler
import os
import re
import sys
from contextlib import suppress
from typing import Any, Callable, Dict, List, NoReturn, Optional

import numpy as np

from crossload_worker import arrays, formats, frameworks, noise, tables, usercode, warned
from crossload_worker.journal import Journal
from crossload_worker.recipes import RecipeError, import_recipe, required

Request = Dict[str, Any]
_ANOTHER_SEED = 0x5EED


def run(request: Request) -> NoReturn:
    status = 1
    try:
        journal = Journal(os.path.join(request["out"], "journal"))
        faulthandler.enable(2)
        try:
            os.chdir(request["cwd"])
            step = _Step(request, journal)
            {"write": step.write, "read": step.read}[request["action"]]()
        except Exception as error:
            journal.failed(error)
        journal.note("done")
        status = 0
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    finally:
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        # Exit handlers are the server's, and some would wait for threads that the fork lost.
        os._exit(status)


class _Step:
    def __init__(self, request: Request, journal: Journal) -> None:
        self._request = request
        self._journal = journal
        self._during = journal.during
        self._seed: int = request["seed"]
        # For the user's own model: its file's name, and how to call it.
        self._supplied: Optional[Dict[str, Any]] = request["model"]
        self._recipe = self._during("import", import_recipe, request["code"], journal)
        if self._supplied:
            recipe = [str(self._recipe.__file__)] if request["code"]["recipe"] else []
            usercode.install([*request["code"]["listed"], *recipe])
        given = os.path.join(request["in"], "inputs")
        self._inputs = given if os.path.isdir(given) else os.path.join(request["out"], "inputs")

    def write(self) -> None:
        """Train once, record the reference outputs from the model in memory, and save each format.

        The user's own model is only loaded and run.
        """
        if self._supplied:
            self._run(self._load(self._seed))
            return
        self._seeded("inputs", self._store_inputs, None)
        build = self._during("build", required, self._recipe, "build", "to train the model")
        model = self._seeded("build", build)
        outputs = self._infer(model)
        for name in self._request["formats"]:
            folder = os.path.join(self._request["out"], "models", name)
            os.makedirs(folder)
            try:
                self._during("save " + name, formats.save, name, self._recipe, model, folder)
            except Exception as error:
                self._journal.failed(error)
        self._finish(model, outputs)

    def read(self) -> None:
        if self._request["decoy"]:
            # The folder is empty. Give a load() that ignores it every chance to match all the same.
            self._run(self._load(self._seed, scrambled=bool(self._supplied)))
        else:
            # Whatever loading fails to restore must differ from what the writer had.
            self._run(self._load(self._seed ^ _ANOTHER_SEED))

    def _load(self, seed: int, scrambled: bool = True) -> Any:
        frameworks.seed(seed)
        if scrambled:
            noise.add_to_constructors(self._recipe, seed)
        name, folder = self._request["formats"][0], os.path.join(self._request["in"], "model")
        with warned.recording(self._journal, self._request["code"]["recipe"]):
            return self._during("load", formats.load, name, self._recipe, folder, self._supplied)

    def _run(self, model: Any) -> None:
        if not os.path.isdir(self._inputs):
            self._seeded("inputs", self._store_inputs, model)
        self._finish(model, self._infer(model))

    def _store_inputs(self, model: Any) -> None:
        if not self._supplied or hasattr(self._recipe, "inputs"):
            given = required(self._recipe, "inputs", "to give the model's inputs")()
            if not hasattr(given, "items") or not all(isinstance(name, str) for name in given):
                kind = type(given).__name__
                raise RecipeError(f"inputs() must return {{name: array}}, not {kind}.")
        else:
            runner = formats.runner(self._request["formats"][0], model, self._supplied)
            given = runner.example() if runner.example else None
            if given is None:
                self._journal.note("synthetic")
                given = runner.synthetic(np.random.RandomState(self._seed))
        if tables.is_frame(given):
            arrays.save_table(given, self._inputs)
        else:
            arrays.save({name: arrays.convert(v, name) for name, v in given.items()}, self._inputs)

    def _infer(self, model: Any) -> arrays.Named:
        def infer() -> arrays.Named:
            inputs = arrays.load(self._inputs)
            if hasattr(self._recipe, "infer"):
                result = self._recipe.infer(model, inputs)
            elif self._supplied:
                runner = formats.runner(self._request["formats"][0], model, self._supplied)
                result = runner.run(inputs)
            else:
                result = frameworks.infer(model, inputs)
            return _chosen(arrays.flatten(result), (self._supplied or {}).get("outputs"))

        outputs: arrays.Named = self._seeded("infer", infer)
        return outputs

    def _finish(self, model: Any, outputs: arrays.Named) -> None:
        def resume() -> None:
            result = self._recipe.resume(model, arrays.load(self._inputs))
            for name, array in arrays.flatten(result).items():
                arrays.add(outputs, "resume." + name, array)

        if hasattr(self._recipe, "resume"):
            self._seeded("resume", resume)
        self._during("store", arrays.save, outputs, os.path.join(self._request["out"], "outputs"))

    def _seeded(self, phase: str, function: Callable[..., Any], *arguments: Any) -> Any:
        """From the same seed in every environment."""
        self._during(phase, frameworks.seed, self._seed)
        return self._during(phase, function, *arguments)


def _chosen(outputs: arrays.Named, names: Optional[List[str]]) -> arrays.Named:
    found: arrays.Named = {}
    for name in names or []:
        wanted = re.compile(re.escape(re.sub(":0$", "", name)) + r"(:0|\..*)?$")
        matching = {key: array for key, array in outputs.items() if wanted.match(key)}
        if not matching:
            raise RecipeError(f"the model has no output {name}, but {', '.join(outputs)}.")
        found.update(matching)
    return found or outputs
