"""Values that are slow to work out, kept in the cache from one run to the next."""

import json
from contextlib import suppress
from hashlib import sha256
from typing import Any

from crossload.util.folders import cache_folder, write_text_atomically
from crossload.util.hashing import hash_value

SCHEMA = 3


class Memo:
    """One value that JSON can hold. If it is damaged or cannot be written, there is none.

    One of another `version` is as good as none, and is written over.
    """

    def __init__(self, kind: str, key: object, version: str = "") -> None:
        self._key = hash_value([SCHEMA, key]) + version
        self._path = cache_folder() / kind / self._key[:32]

    def recall(self) -> Any:
        with suppress(OSError, ValueError):
            check, _, text = self._path.read_text("utf-8").partition("\n")
            if check == self._check(text):
                return json.loads(text)
        return None

    def remember(self, value: object) -> None:
        text = json.dumps(value)
        with suppress(OSError):
            write_text_atomically(self._path, f"{self._check(text)}\n{text}")

    def forget(self) -> None:
        with suppress(OSError):
            self._path.unlink()

    def _check(self, text: str) -> str:
        return sha256((self._key + text).encode()).hexdigest()
