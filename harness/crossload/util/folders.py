"""The cache folder, walking and removing folders, and atomic writes."""

import os
import shutil
import stat
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import IO

_DOWNLOADS = ContextVar[Path | None]("downloads", default=None)


def cache_folder() -> Path:
    if chosen := os.environ.get("CROSSLOAD_CACHE"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_cache_path("crossload")


def downloads_folder() -> Path:
    chosen = _DOWNLOADS.get() or os.environ.get("CROSSLOAD_DOWNLOADS")
    return Path(chosen or cache_folder()).absolute()


@contextmanager
def downloading_to(folder: Path | None) -> Iterator[None]:
    """For this block alone, since nox runs one command after another in the same process."""
    token = _DOWNLOADS.set(folder)
    try:
        yield
    finally:
        _DOWNLOADS.reset(token)


def remove(path: Path) -> None:
    """Delete whatever is at `path`, read-only folders included. Links are not followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    with suppress(PermissionError):
        shutil.rmtree(path)
        return
    path.chmod(stat.S_IRWXU)
    for parent, names, _ in os.walk(path):
        for child in (Path(parent, name) for name in names):
            if not child.is_symlink():
                child.chmod(stat.S_IRWXU)
    shutil.rmtree(path)


def empty(folder: Path) -> None:
    """Delete a folder's content but not the folder, which may be mounted in a container."""
    folder.chmod(0o755)
    for child in folder.iterdir():
        remove(child)


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """Write a file so that nobody ever sees a part of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text_atomically(path: Path, content: str) -> None:
    with atomic_write(path) as file:
        file.write(content.encode())


def display_path(path: Path) -> str:
    """A path for a message: from the working directory, unless that is the longer way."""
    return min(os.path.relpath(path), os.path.abspath(path), key=len)


def visible_files(path: Path) -> Iterator[Path]:
    """A file itself, or those in a folder of data."""
    return own_files(path) if path.is_dir() else iter([path])


def own_files(root: Path, enter: Callable[[str], bool] = bool, suffix: str = "") -> Iterator[Path]:
    """The files below `root` that its author wrote: nothing hidden, installed or generated."""
    seen = {root.resolve()}
    for parent, names, files in os.walk(root, followlinks=True):
        entering = []
        for name in sorted(names):
            real = Path(parent, name).resolve()
            if real not in seen and enter(name) and _is_own(Path(parent, name)):
                seen.add(real)
                entering.append(name)
        names[:] = entering
        wanted = sorted(name for name in files if name.endswith(suffix) and name[0] != ".")
        yield from filter(Path.is_file, (Path(parent, name) for name in wanted))


def _is_own(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in ("__pycache__", "node_modules"):
        return False
    # These mark a virtual environment, a conda environment, a cache and an artifacts folder.
    marks = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", ".scratch")
    return not any(os.path.exists(folder / mark) for mark in marks)
