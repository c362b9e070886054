"""Starts a compile cache's run in new interpreters, and gathers what their frameworks said."""

import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from typing import Dict, List

from crossload_worker.base import libraries
from crossload_worker.base.journal import Journal
from crossload_worker.base.request import CacheRun, Request
from crossload_worker.sdk import caches

# What a launched process exits with once it has put an exception in the journal.
RAISED = 86
_LONGEST_LINE = 1 << 16
# The working directory comes first on the path, where a script would have its own folder.
_ENTRY = "import sys; del sys.path[0]; from crossload_worker.steps.cache_child import main; main()"


class _Process:
    def __init__(
        self, role: str, request: Request, journal: Journal, variables: Dict[str, str]
    ) -> None:
        self.role = role
        self._caches = caches.load_all()
        self._logged = [0, 0]
        self._folder = tempfile.mkdtemp()
        with open(os.path.join(self._folder, "request.pickle"), "wb") as file:
            pickle.dump((request, journal.path, libraries.preloaded), file)
        flags = ["-u", "-s"] if sys.flags.no_user_site else ["-u"]
        self.popen = subprocess.Popen(
            [sys.executable, *flags, "-c", _ENTRY, self._folder],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=variables,
        )
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self) -> None:
        log = self.popen.stdout
        prefix = f"{self.role}: ".encode() if self.role else b""
        assert log
        for line in iter(lambda: log.readline(_LONGEST_LINE), b""):
            os.write(2, prefix + line)
            for cache in self._caches.values():
                self._logged[0] += any(text in line for text in cache.hit)
                self._logged[1] += any(text in line for text in cache.miss)

    def drain(self) -> None:
        # Something that it started can hold its output open for ever.
        self._listener.join(5)

    def report(self, folder: str, journal: Journal) -> None:
        found = (
            c.entries(os.path.join(folder, name), self.role) for name, c in self._caches.items()
        )
        hits = 0
        misses = 0
        seconds = 0.0
        with suppress(FileNotFoundError), open(os.path.join(self._folder, "counted.json")) as file:
            hits, misses, seconds = json.load(file)
        counts = [self._logged[0] + hits, self._logged[1] + misses, sum(map(len, found))]
        journal.note("lookups", role=self.role, counts=counts, seconds=seconds)


def launch(request: Request, task: CacheRun, journal: Journal) -> None:
    folder = os.path.join(request.outbox, "cache")
    _fill(folder, os.path.join(request.inbox, "cache"))
    if task.change == "truncated":
        _truncate(folder)
    variables = dict(os.environ, **dict(task.variables))
    for name, cache in caches.load_all().items():
        variables = {**cache.on, **variables, **({} if task.cached else cache.off)}
        variables[cache.folder] = os.path.join(folder, name)
    roles: Dict[str, Dict[str, str]] = caches.distributed_roles() if task.distributed else {"": {}}
    started = []
    for role, own in roles.items():
        outbox = request.outbox if role == list(roles)[-1] else tempfile.mkdtemp()
        started.append(
            _Process(role, request._replace(outbox=outbox), journal, {**variables, **own})
        )
    status = _wait(started)
    for process in started:
        process.drain()
        process.report(folder, journal)
    if status not in (0, RAISED):
        _die_alike(status)


def _fill(folder: str, earlier: str) -> None:
    if os.path.isdir(earlier):
        shutil.copytree(earlier, folder)
    else:
        os.mkdir(folder)


def _truncate(folder: str) -> None:
    for name, cache in caches.load_all().items():
        for path in cache.entries(os.path.join(folder, name), ""):
            os.truncate(path, os.path.getsize(path) // 2)


def _wait(started: List[_Process]) -> int:
    """The first status that is not 0. The others would wait for that process, so they are ended."""
    while True:
        statuses = [process.popen.poll() for process in started]
        failed = next(filter(None, statuses), 0)
        if failed or None not in statuses:
            for process in started:
                process.popen.kill()
            return failed
        time.sleep(0.02)


def _die_alike(status: int) -> None:
    """The host knows only this process."""
    if status < 0:
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)
