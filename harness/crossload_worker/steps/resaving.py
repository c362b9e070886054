"""The step that saves a model again, on its way to a release that refuses it."""

import json
import os
import shutil
from typing import Any, Iterable, List

from crossload_worker.base.request import FileEdit, Resave
from crossload_worker.sdk import adapters, formats
from crossload_worker.sdk.hooks import RewriteHooks, load_hooks
from crossload_worker.steps import warning_capture
from crossload_worker.steps.model_step import ModelStep

_CLASSES = "classes"


class ResavingStep(ModelStep):
    def resave(self, task: Resave) -> None:
        folder = os.path.join(self._request.outbox, "model")
        if task.edit:
            self._rewrite(task.edit, folder)
            return
        model = self._load_repaired() if task.tidy else self._load(self._readers_seed)
        os.makedirs(folder)
        if task.to == _CLASSES:
            self._during("save", _save_classes, model, folder)
        elif task.to == formats.CUSTOM:
            self._during("save", formats.save, task.to, self._recipe, model, folder)
        else:
            self._during("save", formats.save_again, task.to, model, folder)

    def _load_repaired(self) -> Any:
        self._import()  # For the user's own classes.
        repair = formats.hooks_of(self._request.format).repair
        assert repair
        path = formats.path_of(self._request.format, self._model_folder, self._own)
        with warning_capture.recording(self._journal, None):
            return self._during("load", repair, path)

    def _rewrite(self, edit: FileEdit, folder: str) -> None:
        self._import()
        self._during("save", _copy_writable, self._model_folder, folder)
        hooks = self._during("load", load_hooks, edit.module, RewriteHooks)
        own = self._during("load", formats.hooks_of, edit.format)
        with warning_capture.recording(self._journal, None):
            self._during("save", hooks.rewrite, os.path.join(folder, edit.file), own)


def _copy_writable(source: str, target: str) -> None:
    for parent, _, files in os.walk(source, followlinks=True):
        copy = os.path.normpath(os.path.join(target, os.path.relpath(parent, source)))
        os.makedirs(copy)
        for name in files:
            shutil.copyfile(os.path.join(parent, name), os.path.join(copy, name))


def _save_classes(model: Any, folder: str) -> None:
    content = {"schema": 1, "own": _modules([model]), "parts": _modules(adapters.parts(model))}
    with open(os.path.join(folder, "classes.json"), "w", encoding="utf-8") as file:
        json.dump(content, file)


def _modules(values: Iterable[Any]) -> List[str]:
    kinds = {type(value) for value in values}
    return sorted({str(base.__module__).split(".")[0] for kind in kinds for base in kind.__mro__})
