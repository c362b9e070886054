"""The JSON files in which a Hugging Face folder keeps its settings."""

import json
import os
from contextlib import contextmanager
from typing import Any, Dict, Iterator, List


def find(folder: str, name: str) -> List[str]:
    """At any depth, as sentence-transformers keeps each module in a folder of its own."""
    return [os.path.join(parent, name) for parent, _, files in os.walk(folder) if name in files]


@contextmanager
def editing(path: str) -> Iterator[Dict[str, Any]]:
    with open(path, encoding="utf-8") as file:
        settings = json.load(file)
    yield settings
    with open(path, "w", encoding="utf-8") as file:
        json.dump(settings, file, indent=2, ensure_ascii=False)
