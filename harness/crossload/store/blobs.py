"""Files in a bucket, each under its hash, so that one that several bundles hold is kept once."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from crossload.store.buckets import Bucket
from crossload.util.errors import UnreadableError
from crossload.util.hashing import hash_file

THREADS = 16


@dataclass(frozen=True)
class Blobs:
    bucket: Bucket
    prefix: str

    def put(self, files: Mapping[str, Path]) -> None:
        """Each is given under its hash."""

        def one(digest: str) -> None:
            if not self.bucket.has(self.prefix + digest):
                if hash_file(files[digest]) != digest:
                    raise UnreadableError(f"{files[digest].name} changed during the run.")
                self.bucket.upload(self.prefix + digest, files[digest])

        with ThreadPoolExecutor(THREADS) as threads:
            list(threads.map(one, files))

    def get(self, files: Mapping[str, str], folder: Path) -> None:
        """Fill a folder, given each file's name and hash."""

        def one(name: str) -> None:
            (target := folder / name).parent.mkdir(parents=True, exist_ok=True)
            try:
                self.bucket.download(key := self.prefix + files[name], target)
            except FileNotFoundError:
                raise UnreadableError(f"{name} is missing, at {key}") from None
            if hash_file(target) != files[name]:
                raise UnreadableError(f"{name} does not have its recorded hash, at {key}")

        if any(Path(name).is_absolute() or ".." in Path(name).parts for name in files):
            raise UnreadableError("it names a file outside its own folder")
        with ThreadPoolExecutor(THREADS) as threads:
            list(threads.map(one, files))
