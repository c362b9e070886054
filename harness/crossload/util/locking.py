"""Locks between runs, and scratch folders that survive no crash."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from crossload.util.folders import cache_folder, remove


def file_lock(name: str) -> FileLock:
    """A lock on something in the cache, against other threads and other runs."""
    return FileLock(cache_folder() / "mutexes" / name)


@contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    """A temporary folder in `parent`. Those that killed runs left there are removed first."""
    parent.mkdir(parents=True, exist_ok=True)
    with FileLock(parent / "sweep.lock"):
        for old in filter(Path.is_dir, parent.iterdir()):
            with suppress(Timeout, OSError), FileLock(old / "owner.lock", timeout=0):
                remove(old)
        folder = Path(tempfile.mkdtemp(dir=parent))
        owner = FileLock(folder / "owner.lock", thread_local=False)
        owner.acquire()
    try:
        yield folder
    finally:
        # After Ctrl-C, a thread may still be writing there. The next run then removes it.
        with suppress(OSError), FileLock(parent / "sweep.lock"):
            owner.release()
            remove(folder)
