"""The JSON files that are stored with a step's inputs. Each has a version."""

import json
import os
from typing import Any


def read(path: str) -> Any:
    """Give None if there is no such file."""
    if not os.path.exists(path):
        return None
    with open(path, encoding="utf-8") as file:
        content = json.load(file)
    if content["schema"] != 1:
        name = os.path.basename(path)
        raise ValueError(f"its {name} has schema {content['schema']}, from a newer crossload.")
    return content
