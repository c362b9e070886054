"""The host's table of plugins: which module of which plugin holds each set of hooks."""

import json
import os
from typing import Any, Dict, List, NamedTuple, Optional


class FormatEntry(NamedTuple):
    module: str
    file: str
    saves: bool
    weights: bool
    runs_recipes: bool


class AdapterEntry(NamedTuple):
    name: str
    module: str
    # It is in use once this has been imported. With none, it is a fallback for any model.
    framework: Optional[str]


class ConverterEntry(NamedTuple):
    module: str
    adapters: List[str]


def _read_table() -> Dict[str, Any]:
    """Read the file that the host mounts with the worker. Outside a worker there is none."""
    path = os.path.join(os.path.dirname(os.path.dirname(__file__)), "plugins.json")
    if not os.path.exists(path):
        return {}
    with open(path, encoding="utf-8") as file:
        return dict(json.load(file))


_TABLE = _read_table()
PACKAGES: List[str] = _TABLE.get("packages", [])
FORMATS = {name: FormatEntry(**entry) for name, entry in _TABLE.get("formats", {}).items()}
CONVERTERS = {name: ConverterEntry(**entry) for name, entry in _TABLE.get("converters", {}).items()}
SUITES: Dict[str, str] = _TABLE.get("suites", {})
# In the order in which they are asked.
ADAPTERS = [AdapterEntry(**entry) for entry in _TABLE.get("adapters", [])]
LAYERS = [AdapterEntry(**entry) for entry in _TABLE.get("layers", [])]
CACHES = [AdapterEntry(**entry) for entry in _TABLE.get("caches", [])]
