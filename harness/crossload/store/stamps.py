"""Tells that nothing of a case was stored, changed or removed, without reading any of it."""

import os
from collections.abc import Iterable, Iterator
from operator import attrgetter
from pathlib import Path

from crossload.util.hash_cache import SETTLED_NANOSECONDS

# Those of each file and folder, by its path below the artifacts folder.
Stamps = dict[str, tuple[int, ...]]
# No tool can set a file's change time back.
_STAMP = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino")


def take_stamps(root: Path, case: str, since: int) -> Stamps | None:
    """None if anything may have changed after `since`, in nanoseconds."""
    try:
        found = _stamp(root, (p for top in _tops(root, case) for p in _list_tree(str(root), top)))
    except OSError:
        return None
    is_settled = all(changed < since - SETTLED_NANOSECONDS for changed, *_ in found.values())
    return found if is_settled else None


def is_untouched(root: Path, case: str, stamps: Stamps) -> bool:
    """A folder's stamp changes when an entry comes or goes, so none is listed again."""
    try:
        return _stamp(root, [*_tops(root, case), *stamps]) == stamps
    except OSError:
        return False


def _tops(root: Path, case: str) -> list[str]:
    return [top for top in (f"models/{case}", f"outcomes/{case}") if (root / top).exists()]


def _list_tree(root: str, top: str) -> Iterator[str]:
    yield top
    for entry in list(os.scandir(f"{root}/{top}")):
        path = f"{top}/{entry.name}"
        yield from _list_tree(root, path) if entry.is_dir() else [path]


def _stamp(root: Path, paths: Iterable[str]) -> Stamps:
    folder = os.open(root, os.O_RDONLY)
    try:
        return {path: _STAMP(os.stat(path, dir_fd=folder)) for path in paths}
    finally:
        os.close(folder)
