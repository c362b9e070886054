"""Gives steps the files that they need, without a copy of a large model for each."""

import errno
import os
import re
import shutil
import stat
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from crossload.catalogue.formats import FORMATS
from crossload.core.outcomes import Bundle
from crossload.core.steps import FolderRef, Step
from crossload.core.tasks import Action
from crossload.util.errors import EnvError
from crossload.util.folders import remove
from crossload.util.hash_cache import forget_hashes
from crossload.util.hashing import hash_file

NO_SPACE = re.compile("No space left on device|Disk quota exceeded")
# Below this, to copy again is as cheap as to keep a copy.
_LARGE = 8 << 20
_CopyFile = Callable[[str, str], object]


def may_link_model(step: Step) -> bool:
    """A write through a hard link would change the artifact, so no user's code may get its path."""
    code, entry = step.code, FORMATS.get(step.format)
    is_built_in = not (code.recipe or code.modules or code.service or step.member)
    return bool(step.action is Action.READ and is_built_in and entry and entry.takes_links)


def copy_tree(
    source: Path, target: Path, symlinks: bool = False, copy_file: _CopyFile = shutil.copy2
) -> None:
    try:
        shutil.copytree(source, target, symlinks, copy_function=copy_file)
    except shutil.Error as error:  # It has only text, for each file. The first says it all.
        said = error.args[0][0][2]
        raise (OSError(errno.ENOSPC, said) if NO_SPACE.search(said) else OSError(said)) from error


def copy_part(bundle: Bundle, part: FolderRef, target: Path, may_link: bool = False) -> None:
    copy_file = _link_if_large if may_link else shutil.copy2
    copy_tree(bundle.folder / part.folder, target, copy_file=copy_file)
    for name, digest in files_of(bundle, part).items():
        _check(target / name, digest, bundle, part, name)


def _link_if_large(source: str, target: str) -> None:
    """The user's own files are symbolic links here, and so are copied."""
    if os.lstat(source).st_size >= _LARGE:
        with suppress(OSError):  # Not every file system has hard links.
            os.link(source, target)
            return
    shutil.copy2(source, target)


def files_of(bundle: Bundle, part: FolderRef) -> dict[str, str]:
    """Give the hashes of one folder's files, by their names within it."""
    start = f"{part.folder}/"
    return {n.removeprefix(start): h for n, h in bundle.files.items() if n.startswith(start)}


def _check(file: Path, digest: str, bundle: Bundle, part: FolderRef, name: str) -> None:
    """The user's files can change at any moment, and a stored one may not have been read lately."""
    if hash_file(file) != digest:
        original = bundle.folder / part.folder / name
        forget_hashes(str(bundle.folder))
        if original.is_symlink():  # Its hash is remembered under whichever path the case names.
            for named in (original.readlink(), *original.readlink().parents):
                forget_hashes(str(named))
        raise EnvError(f"{name} changed during the run. Run it again.")


class CopyPool:
    """A large copy is lent to one step at a time, and kept as long as none changes it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._mutex = threading.Lock()
        # Each with what it is a copy of, and its size. The one unused for longest is first.
        self._spare: dict[Path, tuple[object, int]] = {}

    @contextmanager
    def borrow(
        self, bundle: Bundle, part: FolderRef, target: Path, may_link: bool
    ) -> Iterator[None]:
        original = files_of(bundle, part), may_link
        with self._mutex:
            if spare := next((p for p, (of, _) in self._spare.items() if of == original), None):
                del self._spare[spare]
                spare.rename(target)
        if not spare:
            copy_part(bundle, part, target, may_link)
        before = _stamps(target)
        yield
        size = sum(size for size, _ in before.values())
        with suppress(OSError):
            if size >= _LARGE and not target.is_symlink() and _stamps(target) == before:
                self._keep(target, original, size)

    def _keep(self, copy: Path, original: object, size: int) -> None:
        """Spare copies never take more of the disk than is left free."""
        with self._mutex:
            self._spare[copy.rename(self._folder / uuid.uuid4().hex)] = original, size
            while sum(n for _, n in self._spare.values()) > shutil.disk_usage(self._folder).free:
                del self._spare[oldest := next(iter(self._spare))]
                remove(oldest)


def _stamps(folder: Path) -> dict[Path, tuple[int, int]]:
    """No tool can set a file's change time back. But it also moves when another step links it."""

    def changed(status: os.stat_result) -> int:
        is_linked = stat.S_ISREG(status.st_mode) and status.st_nlink > 1
        return status.st_mtime_ns if is_linked else status.st_ctime_ns

    found = {path: path.lstat() for path in folder.rglob("*")}
    return {path: (status.st_size, changed(status)) for path, status in found.items()}
