"""The step that loads a model and saves it again, on its way to a release that refuses it."""

import os
from typing import Any

from crossload_worker.base.request import Resave
from crossload_worker.sdk import formats
from crossload_worker.steps import warning_capture
from crossload_worker.steps.model_step import ModelStep


class ResavingStep(ModelStep):
    def resave(self, task: Resave) -> None:
        model = self._load_repaired() if task.tidy else self._load(self._readers_seed)
        folder = os.path.join(self._request.outbox, "model")
        os.makedirs(folder)
        if task.to == formats.CUSTOM:
            self._during("save", formats.save, task.to, self._recipe, model, folder)
        else:
            self._during("save", formats.save_built_in, task.to, model, folder)

    def _load_repaired(self) -> Any:
        self._import()  # For the user's own classes.
        repair = formats.hooks_of(self._request.format).repair
        assert repair
        path = formats.path_of(self._request.format, self._model_folder, self._own)
        with warning_capture.recording(self._journal, None):
            return self._during("load", repair, path)
