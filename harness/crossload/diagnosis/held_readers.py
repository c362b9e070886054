"""The readers in which `upgrade` saw models break, so that a cell's id can name one."""

import json
from collections.abc import Mapping
from pathlib import Path

from packaging.version import Version

from crossload.util.errors import UsageError
from crossload.util.folders import display_path, write_text_atomically

SCHEMA = 1
# What each pins, by its name.
Readers = Mapping[str, Mapping[str, Version]]


def save_readers(artifacts: Path, readers: Readers) -> None:
    pins = {name: {n: str(v) for n, v in versions.items()} for name, versions in readers.items()}
    content = json.dumps({"schema": SCHEMA, "readers": pins}, indent=1)
    write_text_atomically(_path(artifacts), content + "\n")


def load_readers(artifacts: Path) -> Readers:
    if not (path := _path(artifacts)).is_file():
        return {}
    try:
        content = json.loads(path.read_bytes())
        if content["schema"] != SCHEMA:
            raise ValueError(f"it has schema {content['schema']}")
        readers = content["readers"].items()
        return {name: {n: Version(v) for n, v in pins.items()} for name, pins in readers}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(
            f"Cannot read {display_path(path)}: {error}.\nRun `crossload upgrade` again."
        ) from error


def _path(artifacts: Path) -> Path:
    return artifacts / "upgrade" / "readers.json"
