"""Values that are slow to work out, kept in the cache from one run to the next."""

import json
from contextlib import suppress
from hashlib import sha256
from typing import Any

from crossload.util.folders import atomic_write, cache_folder
from crossload.util.hashing import hash_value

SCHEMA = 3


class Memo:
    """One value. If it is damaged, of another `version` or cannot be written, there is none."""

    def __init__(self, kind: str, key: object, version: str = "") -> None:
        self._key = hash_value([SCHEMA, key]) + version
        self._path = cache_folder() / kind / self._key[:32]

    def recall(self) -> Any:
        content = self.read()
        return None if content is None else json.loads(content)

    def remember(self, value: object) -> None:
        self.write(json.dumps(value).encode())

    def read(self) -> bytes | None:
        with suppress(OSError):
            check, _, content = self._path.read_bytes().partition(b"\n")
            if check == self._check(content):
                return content
        return None

    def write(self, content: bytes) -> None:
        with suppress(OSError), atomic_write(self._path) as file:
            file.write(self._check(content) + b"\n" + content)

    def forget(self) -> None:
        with suppress(OSError):
            self._path.unlink()

    def _check(self, content: bytes) -> bytes:
        return sha256(self._key.encode() + content).hexdigest().encode()
