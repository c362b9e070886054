"""Hashes of files that are too many to read on every run, kept while they are untouched."""

import json
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from crossload.util.folders import cache_folder, write_text_atomically
from crossload.util.hashing import hash_file, hash_value

SCHEMA = 1
# A file that was changed just now could change again within the same tick of the disk's clock.
_SETTLED_NANOSECONDS = 2 * 10**9


def cached_file_hashes(paths: Iterable[Path], label: str) -> dict[str, str]:
    """Hash the files that can be read. No tool can set a file's change time back."""
    record = cache_folder() / "hashes" / f"{hash_value([SCHEMA, label])[:32]}.json"
    before: dict[str, list[str]] = {}
    with suppress(OSError, ValueError, TypeError, AttributeError):
        stored = json.loads(record.read_bytes()).items()
        before = {name: [state, digest] for name, (state, digest) in stored}
    found = {}
    after = {}
    settled = time.time_ns() - _SETTLED_NANOSECONDS
    for path in paths:
        with suppress(OSError):
            name = str(path)
            status = path.stat()
            if stat.S_ISREG(status.st_mode):
                state = (
                    f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
                )
                known, digest = before.get(name, ("", ""))
                found[name] = digest if known == state else hash_file(path)
                if status.st_ctime_ns < settled:
                    after[name] = [state, found[name]]
    if after != before:
        write_text_atomically(record, json.dumps(after))
    return found
