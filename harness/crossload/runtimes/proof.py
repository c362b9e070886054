"""Proves that steps can run on a daemon, with one container that writes one file."""

import re
import time
from contextlib import suppress
from pathlib import Path

from crossload.runtimes.base import Mounts
from crossload.runtimes.containers import INSIDE, SHELL, Daemon
from crossload.util.errors import EnvError
from crossload.util.folders import cache_folder, write_text_atomically
from crossload.util.hashing import hash_value
from crossload.util.locking import scratch

_SCRIPT = f"read word < {INSIDE.inbox}/word && echo $word > {INSIDE.outbox}/word"
_SECONDS = 60
# A proof lasts until the daemon changes. A failure may have been the moment's.
_FAILURE_LASTS_SECONDS = 600
# All that the daemon had to do was done, but for a base image that has no shell.
_NO_SHELL = re.compile(rf"{SHELL}.*(no such file|not found)", re.IGNORECASE)


def prove_once(daemon: Daemon, image: str) -> None:
    """As `prove`, but an earlier answer will do."""
    record = _record(daemon, image)
    with suppress(FileNotFoundError):
        if not (failure := record.read_text(encoding="utf-8")):
            return
        if time.time() < record.stat().st_mtime + _FAILURE_LASTS_SECONDS:
            raise EnvError(f"{failure}\n(`crossload doctor` tries it again.)")
    prove(daemon, image)


def prove(daemon: Daemon, image: str) -> None:
    """Raises EnvError, with the cause, if a container cannot read and write as a step does."""
    failure = ""
    try:
        _write_one_file(daemon, image)
    except EnvError as error:
        failure = "" if _NO_SHELL.search(str(error)) else str(error)
    write_text_atomically(_record(daemon, image), failure)
    if failure:
        raise EnvError(failure)


def _record(daemon: Daemon, image: str) -> Path:
    return cache_folder() / "daemons" / hash_value([daemon.fingerprint, image])[:16]


def _write_one_file(daemon: Daemon, image: str) -> None:
    with scratch(cache_folder() / "builds") as folder:
        mounts = Mounts(*(folder / inside.name for inside in INSIDE.every))
        for path in mounts.every:
            path.mkdir()
        (mounts.inbox / "word").write_text("proof\n")
        process = daemon.run_shell(image, _SCRIPT, mounts)
        try:
            with suppress(ConnectionError, TimeoutError):
                process.receive(_SECONDS)  # It prints nothing, so this waits for its end.
            process.collect(_SECONDS)
        finally:
            said = process.stop().strip()
        if not (mounts.outbox / "word").exists():
            raise EnvError(f"a container cannot write a step's files: {said or 'none arrived'}")
