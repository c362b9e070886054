"""Tells the files that people keep beside their models from those that could be models."""

import re
from pathlib import Path

from crossload.sources.models.sniff import sniff
from crossload.util.folders import visible_files

_DOCUMENT = re.compile(
    r"(readme|licen[cs]e|notice|changelog|codeowners)(\.txt)?|.*\.(md|rst|pdf|dvc)|thumbs\.db",
    re.IGNORECASE,
)
# A model can have some of these too, so they count only where no format is recognised.
_SUFFIXES = (
    *(".txt", ".json", ".jsonl", ".yaml", ".yml", ".toml", ".cfg", ".ini", ".lock", ".log"),
    *(".csv", ".tsv", ".parquet", ".xlsx", ".py", ".pyc", ".ipynb", ".sh", ".html", ".sha256"),
    *(".png", ".jpg", ".jpeg", ".svg", ".gif"),
)
_LFS_POINTER = b"version https://git-lfs"


def is_document(path: Path) -> bool:
    """Whatever reads the models, this is none. So too a folder that holds nothing else."""
    return all(_DOCUMENT.fullmatch(file.name) for file in visible_files(path))


def holds_no_model(path: Path) -> bool:
    """In a built-in format, or in one that crossload does not know."""
    return all(map(_is_no_model, visible_files(path)))


def _is_no_model(file: Path) -> bool:
    if _DOCUMENT.fullmatch(file.name):
        return True
    if file.suffix.lower() not in _SUFFIXES:
        return False
    with file.open("rb") as content:
        return content.read(len(_LFS_POINTER)) != _LFS_POINTER and not sniff(file)
