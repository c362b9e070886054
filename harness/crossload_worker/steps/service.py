"""The steps of a case with `serve`, in which the team's own function does all of the work."""

import importlib
import os
from functools import partial, reduce
from typing import Any, Dict, Optional

import numpy as np

from crossload_worker.base import quoting, scope
from crossload_worker.sdk import adapters, formats, results
from crossload_worker.sdk.signatures import Runner
from crossload_worker.steps.model_step import ModelStep


class ServiceStep(ModelStep):
    """Its model is that function, with the paths that it is to be given."""

    def _load(self, seed: int, scrambled: bool = True) -> Any:
        assert self._options
        self._import()
        module, _, name = self._options["serve"].partition(":")
        imported = self._during("load", importlib.import_module, module)
        function = self._during("load", reduce, getattr, name.split("."), imported)
        adapters.seed(seed)
        model_path = formats.path_of(formats.CUSTOM, self._model_folder, self._own)
        return partial(function, model_path, self._inputs_path())

    def _built_in_runner(self, model: Any) -> Runner:
        return Runner(lambda inputs: self._serve(model), example=dict)

    def _serve(self, service: Any) -> Any:
        assert self._options
        scope.called(self._options["serve"])
        answer = service()
        if answer is None:
            raise TypeError(f"{self._options['serve']} must return its answers, and gave None.")
        return results.simplify(answer)

    def _inputs_path(self) -> Optional[str]:
        folder = os.path.join(self._inputs, "file")
        if not os.path.isdir(folder):
            return None
        (name,) = os.listdir(folder)
        path = os.path.join(folder, name)
        quoting.withhold(partial(_as_inputs, path))
        return path


def _as_inputs(path: str) -> Dict[str, Any]:
    """It raises for what is not text, and then no word of an error is shared."""
    with open(path, encoding="utf-8") as file:
        return {"lines": np.array(file.readlines(), object)}
