"""Tells that nothing of a case was stored, changed or removed, without reading any of it."""

import os
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path

from crossload.util.hash_cache import SETTLED_NANOSECONDS, stamp

# The files and folders below the artifacts folder, and the hash of their stamps.
Stamps = tuple[Sequence[str], str]


def take_stamps(root: Path, case: str, since: int) -> Stamps | None:
    """None if anything may have changed after `since`, in nanoseconds."""
    try:
        paths = [path for top in _tops(root, case) for path in _list_tree(str(root), top)]
        found = _statuses(root, paths)
    except OSError:
        return None
    if any(status.st_ctime_ns > since - SETTLED_NANOSECONDS for status in found):
        return None
    return paths, _hash(_tops(root, case), found)


def is_untouched(root: Path, case: str, stamps: Stamps) -> bool:
    """A folder's stamp changes when an entry comes or goes, so none is listed again."""
    paths, digest = stamps
    try:
        return _hash(_tops(root, case), _statuses(root, paths)) == digest
    except OSError:
        return False


def _tops(root: Path, case: str) -> list[str]:
    return [top for top in (f"models/{case}", f"outcomes/{case}") if (root / top).exists()]


def _list_tree(root: str, top: str) -> Iterator[str]:
    yield top
    for entry in list(os.scandir(f"{root}/{top}")):
        path = f"{top}/{entry.name}"
        yield from _list_tree(root, path) if entry.is_dir() else [path]


def _statuses(root: Path, paths: Sequence[str]) -> list[os.stat_result]:
    folder = os.open(root, os.O_RDONLY)
    try:
        return [os.stat(path, dir_fd=folder) for path in paths]
    finally:
        os.close(folder)


def _hash(tops: Sequence[str], found: Sequence[os.stat_result]) -> str:
    return sha256("\n".join([*tops, *map(stamp, found)]).encode()).hexdigest()
