"""A folder from save_pretrained."""

import json
import os
from typing import Any

import transformers

from crossload_worker.base import scope
from crossload_worker.sdk.hooks import (
    FormatHooks,
    Options,
)


def save(model: Any, path: str) -> None:
    model.save_pretrained(path)


def load(path: str, options: Options) -> Any:
    _note_sentence_transformers(path)
    # AutoModel would drop the head, and with it the model's answer.
    names = transformers.AutoConfig.from_pretrained(path).architectures or ["AutoModel"]
    return getattr(transformers, names[0]).from_pretrained(path)


def _note_sentence_transformers(path: str) -> None:
    modules = os.path.join(path, "modules.json")
    if os.path.exists(modules):
        with open(modules, encoding="utf-8") as file:
            names = [module["type"].rpartition(".")[2] for module in json.load(file)]
        others = [name for name in names if name != "Transformer"]
        scope.leave_out(
            f"{scope.listing(['sentence-transformers', *others])}: modules.json was not read, and "
            "only the bare transformer ran. A recipe can load it whole and call encode"
        )
        scope.weaken("only a part of this sentence-transformers model ran")


HOOKS = FormatHooks(load=load, save=save)
