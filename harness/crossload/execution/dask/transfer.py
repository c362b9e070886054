"""How files travel between a run and its Dask workers: through a bucket, checked on arrival."""

import os
import threading
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from crossload.store.blobs import Blobs
from crossload.util.folders import remove
from crossload.util.hashing import hash_value


@dataclass(frozen=True)
class FileSet:
    """What a folder holds."""

    # The SHA-256 of each.
    files: Mapping[str, str] = field(default_factory=dict)
    # Some are empty.
    folders: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()

    @property
    def digest(self) -> str:
        return hash_value(vars(self))


class BlobTransfer:
    """Moves files through a bucket. It uploads each file once, and fetches each set once."""

    def __init__(self, blobs: Blobs, folder: Path) -> None:
        self._blobs = blobs
        self._folder = folder
        self._sent: set[str] = set()
        self._mutexes: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def send(self, root: Path, files: Mapping[str, str]) -> FileSet:
        """Upload these files, which are named from `root`."""
        with self._mutexes[hash_value(files)]:
            self._blobs.put({h: root / name for name, h in files.items() if h not in self._sent})
            self._sent.update(files.values())
        return FileSet(files, programs=tuple(n for n in files if os.access(root / n, os.X_OK)))

    def send_whole(self, root: Path, files: Mapping[str, str]) -> FileSet:
        folders = (path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_dir())
        return FileSet(files, tuple(sorted(folders)), self.send(root, files).programs)

    def take(self, file_set: FileSet) -> Path:
        """A folder that others are given too."""
        folder = self._folder / file_set.digest[:32]
        with self._mutexes[folder.name]:
            if not folder.exists():
                self.unpack(file_set, folder)
        return folder

    def unpack(self, file_set: FileSet, folder: Path) -> None:
        try:
            for name in (".", *file_set.folders):
                (folder / name).mkdir(parents=True, exist_ok=True)
            self._blobs.get(file_set.files, folder)
        except BaseException:
            remove(folder)
            raise
        for name in file_set.programs:
            (folder / name).chmod(0o755)
        self._sent.update(file_set.files.values())
