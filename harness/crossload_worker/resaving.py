"""The step that loads a model and saves it again, on its way to a release that refuses it."""

import os
from typing import Any

from crossload_worker import formats, warned
from crossload_worker.models import ModelStep


class ResavingStep(ModelStep):
    def convert(self) -> None:
        how, folder = self._request["resave"], os.path.join(self._request["out"], "model")
        model = self._tidied() if how["tidy"] else self._load(self._readers_seed)
        os.makedirs(folder)
        if how["to"] == formats.CUSTOM:
            self._during("save", formats.save, how["to"], self._recipe, model, folder)
        else:
            self._during("save", formats.save_built_in, how["to"], model, folder)

    def _tidied(self) -> Any:
        self._import()  # For the user's own layers.
        from crossload_worker import tidy_keras

        folder = os.path.join(self._request["in"], "model")
        path = formats.path_of(self._request["formats"][0], folder, self._supplied)
        with warned.recording(self._journal, None):
            return self._during("load", tidy_keras.load, path)
