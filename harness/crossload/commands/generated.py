"""Writes the matrix that a command has made up, so that the other commands can take it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from crossload.util.folders import write_text_atomically
from crossload.util.hashing import hash_value


def write_matrix(file: Path, content: Mapping[str, Any], command: str) -> None:
    settings = plain(content, file.parent)
    text = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, default_flow_style=None)
    write_text_atomically(file, f"# Written by `crossload {command}`.\n{text}")


def write_own_matrix(latest: Path, content: Mapping[str, Any], command: str) -> Path:
    """Write it under its hash too, where no other run can replace it. That is the file to run."""
    own = latest.with_stem(f"{latest.stem}-{hash_value(plain(content, latest.parent))[:12]}")
    for file in (own, latest):
        write_matrix(file, content, command)
    return own


def plain(value: Any, folder: Path) -> Any:
    """What YAML can hold, with paths from `folder`, and without the keys that say nothing."""
    if isinstance(value, Path):
        return os.path.relpath(value, os.path.abspath(folder))
    if isinstance(value, list):
        return [plain(item, folder) for item in value]
    if isinstance(value, dict):
        items = ((key, plain(item, folder)) for key, item in value.items())
        return {key: item for key, item in items if key == "shape" or item not in (None, [], {})}
    return value
