"""Tells that nothing of a case was stored, changed or removed, without reading any of it."""

import os
from collections.abc import Iterable, Iterator
from operator import attrgetter
from pathlib import Path

from crossload.util.hash_cache import SETTLED_NANOSECONDS

# The files and folders, by their paths below the artifacts folder, and one hash of their stamps.
Stamps = tuple[list[str], int]
# No tool can set a file's change time back.
_STAMP = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino")


def take_stamps(root: Path, case: str, since: int) -> Stamps | None:
    """None if anything may have changed after `since`, in nanoseconds."""
    try:
        paths = [path for top in _tops(root, case) for path in _list_tree(str(root), top)]
        found = _stamp(root, case, paths)
    except OSError:
        return None
    is_settled = all(changed < since - SETTLED_NANOSECONDS for changed, *_ in found)
    return (paths, hash(found)) if is_settled else None


def is_untouched(root: Path, case: str, stamps: Stamps) -> bool:
    """A folder's stamp changes when an entry comes or goes, so none is listed again."""
    paths, digest = stamps
    try:
        return hash(_stamp(root, case, paths)) == digest
    except OSError:
        return False


def _tops(root: Path, case: str) -> list[str]:
    return [top for top in (f"models/{case}", f"outcomes/{case}") if (root / top).exists()]


def _list_tree(root: str, top: str) -> Iterator[str]:
    yield top
    for entry in list(os.scandir(f"{root}/{top}")):
        path = f"{top}/{entry.name}"
        yield from _list_tree(root, path) if entry.is_dir() else [path]


def _stamp(root: Path, case: str, paths: Iterable[str]) -> tuple[tuple[int, ...], ...]:
    """The tops come first, since one may have been absent when the paths were listed."""
    folder = os.open(root, os.O_RDONLY)
    try:
        return tuple([_STAMP(os.stat(p, dir_fd=folder)) for p in (*_tops(root, case), *paths)])
    finally:
        os.close(folder)
