"""Where a team keeps things: under a prefix in S3, or in a folder that its machines share."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from crossload.util.errors import UsageError
from crossload.util.folders import atomic_write, remove


class Bucket(Protocol):
    """Keys are paths with `/`. Nothing is ever seen in part. It can be pickled."""

    def keys(self, prefix: str) -> Iterator[str]:
        """All below this one, which is empty or ends in `/`."""

    def has(self, key: str) -> bool: ...

    def download(self, key: str, target: Path) -> None:
        """Raises FileNotFoundError if there is no such key."""

    def upload(self, key: str, source: Path) -> None: ...

    def create(self, key: str, content: bytes) -> bool:
        """False if the key is taken."""

    def delete(self, prefix: str) -> None: ...


def open_bucket(location: str) -> Bucket:
    if "://" not in location:
        return FolderBucket(Path(location).absolute())
    if not re.fullmatch(r"s3://[\w.-]+(/.*)?", location):
        raise UsageError(f"A store is s3://BUCKET/PREFIX or a folder, not {location}.")
    from crossload.store.s3 import S3Bucket  # Slow to import.

    return S3Bucket(location)


@dataclass(frozen=True)
class FolderBucket:
    root: Path

    def __str__(self) -> str:
        return str(self.root)

    def keys(self, prefix: str) -> Iterator[str]:
        files = (path for path in (self.root / prefix).rglob("[!.]*") if path.is_file())
        return (path.relative_to(self.root).as_posix() for path in sorted(files))

    def has(self, key: str) -> bool:
        return (self.root / key).exists()

    def download(self, key: str, target: Path) -> None:
        shutil.copyfile(self.root / key, target)

    def upload(self, key: str, source: Path) -> None:
        with source.open("rb") as content, atomic_write(self.root / key) as file:
            shutil.copyfileobj(content, file)

    def create(self, key: str, content: bytes) -> bool:
        draft = (self.root / key).with_name(f".{uuid.uuid4().hex}")
        with atomic_write(draft) as file:
            file.write(content)
        try:
            with suppress(FileExistsError):
                os.link(draft, self.root / key)
                return True
            return False
        finally:
            draft.unlink()

    def delete(self, prefix: str) -> None:
        remove(self.root / prefix)
