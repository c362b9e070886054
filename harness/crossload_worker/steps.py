"""The two things that a worker does: train and save, and load and infer."""

import faulthandler
import os
import sys
from contextlib import suppress
from types import ModuleType
from typing import Any, Dict, NoReturn

from crossload_worker import arrays, formats, frameworks, noise
from crossload_worker.journal import Journal
from crossload_worker.recipes import RecipeError, import_recipe, required

Request = Dict[str, Any]


def run(request: Request) -> NoReturn:
    status = 1
    try:
        journal = Journal(os.path.join(request["out"], "journal"))
        faulthandler.enable(2)
        try:
            os.chdir(request["cwd"])
            recipe = journal.during("import", import_recipe, request["code"], journal)
            {"write": write, "read": read}[request["action"]](request, recipe, journal)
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


def write(request: Request, recipe: ModuleType, journal: Journal) -> None:
    """Train once, record the reference outputs from the model in memory, and save each format."""
    out, seed = request["out"], request["seed"]
    inputs = os.path.join(out, "inputs")
    frameworks.seed(seed)
    journal.during("inputs", _store_inputs, recipe, inputs)
    frameworks.seed(seed)
    model = journal.during("build", lambda: required(recipe, "build", "to train the model")())
    outputs = _call("infer", request, recipe, journal, model, inputs)
    for name in request["formats"]:
        folder = os.path.join(out, "models", name)
        os.makedirs(folder)
        try:
            journal.during("save " + name, formats.save, name, recipe, model, folder)
        except Exception as error:
            journal.failed(error)
    _finish(request, recipe, journal, model, inputs, outputs)


def read(request: Request, recipe: ModuleType, journal: Journal) -> None:
    folder, inputs = (os.path.join(request["in"], part) for part in ("model", "inputs"))
    if request["decoy"]:
        # The folder is empty. Give a load() that ignores it every chance to match all the same.
        frameworks.seed(request["seed"])
    else:
        # Whatever loading fails to restore must differ from what the writer had.
        frameworks.seed(request["seed"] ^ 0x5EED)
        noise.add_to_constructors(recipe)
    model = journal.during("load", formats.load, request["formats"][0], recipe, folder)
    outputs = _call("infer", request, recipe, journal, model, inputs)
    _finish(request, recipe, journal, model, inputs, outputs)


def _store_inputs(recipe: ModuleType, folder: str) -> None:
    given = required(recipe, "inputs", "to give the model's inputs")()
    if not hasattr(given, "items") or not all(isinstance(name, str) for name in given):
        raise RecipeError(f"inputs() must return {{name: array}}, not {type(given).__name__}.")
    arrays.save({name: arrays.convert(value, name) for name, value in given.items()}, folder)


def _call(
    name: str, request: Request, recipe: ModuleType, journal: Journal, model: Any, inputs: str
) -> arrays.Named:
    """Run infer or resume, on a copy of the stored inputs and from the same seed everywhere."""

    def call() -> arrays.Named:
        function = getattr(recipe, name, frameworks.infer)
        given = arrays.load(inputs)
        frameworks.seed(request["seed"])
        return arrays.flatten(function(model, given))

    return journal.during(name, call)


def _finish(
    request: Request,
    recipe: ModuleType,
    journal: Journal,
    model: Any,
    inputs: str,
    outputs: arrays.Named,
) -> None:
    if hasattr(recipe, "resume"):
        for name, array in _call("resume", request, recipe, journal, model, inputs).items():
            arrays.add(outputs, "resume." + name, array)
    journal.during("store", arrays.save, outputs, os.path.join(request["out"], "outputs"))
