"""A file or folder that may be a model, as recognisers see it. Nothing in it is run."""

import re
import zipfile
import zlib
from functools import cached_property
from pathlib import Path

from crossload.util import protobuf

_HEAD = 4096
_MAX_MEMBER = 16 << 20
_ZIP = b"PK\x03\x04"
_HDF5 = b"\x89HDF\r\n\x1a\n"


class Candidate:
    """Each property is empty where it does not apply, and is read once for all recognisers."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def head(self) -> bytes:
        if not self.path.is_file():
            return b""
        with self.path.open("rb") as file:
            return file.read(_HEAD)

    @property
    def is_hdf5(self) -> bool:
        return self.head.startswith(_HDF5)

    @property
    def is_plain_file(self) -> bool:
        """It has content, and is no container whose first member could be taken for it."""
        return bool(self.head) and not self.head.startswith((_ZIP, _HDF5))

    def starts_with(self, pattern: bytes) -> bool:
        return self.is_plain_file and bool(re.match(pattern, self.head, re.DOTALL))

    def holds(self, *patterns: str) -> bool:
        """Tell whether it is a folder with a file that matches one of these globs."""
        return any(path.is_file() for pattern in patterns for path in self.path.glob(pattern))

    @cached_property
    def message(self) -> protobuf.Message:
        """It as a protocol buffer, which has no fields unless it is one."""
        return protobuf.open_message(self.path if self.is_plain_file else None)

    @cached_property
    def zip_names(self) -> list[str]:
        if not self.head.startswith(_ZIP):
            return []
        try:
            with zipfile.ZipFile(self.path) as archive:
                return archive.namelist()
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            return []

    def zip_member(self, name: str) -> bytes:
        """Read the start of a member, or nothing if it cannot be read."""
        damage = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError)
        try:
            with zipfile.ZipFile(self.path) as archive, archive.open(name) as member:
                return member.read(_MAX_MEMBER)
        except (*damage, KeyError, RuntimeError):
            return b""
