"""A pipeline's folder, from to_disk."""

from typing import Any

import spacy

from crossload_worker.base import usercode
from crossload_worker.sdk.hooks import FormatHooks, Options


def save(nlp: Any, path: str) -> None:
    nlp.to_disk(path)


def load(path: str, options: Options) -> Any:
    usercode.definitions()  # So that the user's own components are registered.
    return spacy.load(path)


HOOKS = FormatHooks(load=load, save=save)
