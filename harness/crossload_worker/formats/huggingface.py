"""A folder from save_pretrained."""

from typing import Any

import transformers

FILE = "model"


def save(model: Any, path: str) -> None:
    model.save_pretrained(path)


def load(path: str) -> Any:
    # AutoModel would drop the head, and with it the model's answer.
    names = transformers.AutoConfig.from_pretrained(path).architectures or ["AutoModel"]
    return getattr(transformers, names[0]).from_pretrained(path)
