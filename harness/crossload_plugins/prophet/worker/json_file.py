"""A Prophet model, in the JSON that it documents."""

import json
from typing import Any

from prophet.serialize import model_from_json, model_to_json

from crossload_worker.sdk.hooks import FormatHooks, Options


def save(model: Any, path: str) -> None:
    with open(path, "w", encoding="utf-8") as file:
        file.write(model_to_json(model))


def load(path: str, options: Options) -> Any:
    with open(path, encoding="utf-8") as file:
        text = file.read()
    return model_from_json(json.loads(text) if text.startswith('"') else text)


HOOKS = FormatHooks(load=load, save=save)
