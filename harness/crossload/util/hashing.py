"""SHA-256 of values, files and folders."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path


def hash_value(value: object) -> str:
    """Hash anything that JSON can hold, whatever the order of its mappings."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_files(root: Path, paths: Iterable[Path]) -> dict[str, str]:
    """Map each file's path below `root` to its hash."""
    return {path.relative_to(root).as_posix(): hash_file(path) for path in sorted(paths)}
