"""A list gives no hashes, so each URL is held to what it gave when it was first fetched."""

import json
from hashlib import sha256
from pathlib import Path

from crossload.core.sources import Download
from crossload.environments.lock import SCHEMA, damaged, read_lock_file
from crossload.sources.fetch import fetch_unhashed
from crossload.util.folders import write_text_atomically
from crossload.util.progress import Progress


def pin_url(url: str, place: str, lock: Path, progress: Progress) -> Download:
    try:
        known = dict(read_lock_file(lock)["sha256"]) if lock.exists() else {}
    except (KeyError, TypeError, ValueError) as error:
        raise damaged(lock, error) from error
    # A lock holds no URL.
    key = sha256(url.encode()).hexdigest()
    if key not in known:
        known[key] = fetch_unhashed(url, place, progress).digest
        write_text_atomically(
            lock, json.dumps({"schema": SCHEMA, "sha256": known}, indent=1) + "\n"
        )
    return Download(url, "sha256", known[key])
