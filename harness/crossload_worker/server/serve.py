"""Imports the framework once, then forks for each step that the host asks for.

There are three processes. The guard passes the host's requests on, and kills everything when the
host or the server goes away. The server imports and forks; it must compute nothing, or its children
would inherit thread pools with no threads, and hang. Each step runs in a child of the server.
"""

import gc
import importlib
import json
import os
import select
import sys
import time
import traceback
from contextlib import suppress
from typing import Any, Dict, NoReturn, Optional, Set

from crossload_worker.base.request import parse_request
from crossload_worker.server import processes, volume_cleaner

LOG_BYTES = 64 * 1024


def main(settings: Dict[str, Any]) -> None:
    # The protocol moves to private descriptors, so that nothing a framework prints can enter it.
    from_host, replies = os.dup(0), os.dup(1)
    requests, to_server = os.pipe()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    processes.adopt_orphans()
    exits = processes.Exits()
    running = processes.RunningStep()
    server = os.fork()
    if server == 0:
        os.setpgid(0, 0)
        exits.close()
        os.close(from_host)
        os.close(to_server)
        _serve(settings, requests, replies, running)
    os.close(requests)
    os.close(replies)
    status = _relay(from_host, to_server, server, exits)
    _end(server, is_alive=status is None)
    if running.pid:
        processes.kill_tree(running.pid)
    processes.kill_children()
    if status:
        os.write(2, f"The worker ended with status {status}.\n".encode())
    os._exit(0)


def _relay(from_host: int, to_server: int, server: int, exits: processes.Exits) -> Optional[int]:
    """Give the server's exit status, or None if the host goes first.

    Only by reading can that be seen everywhere: macOS's poll() loses a hang-up that follows data.
    """
    status = None
    while status is None:
        if exits.wait([from_host]):
            data = os.read(from_host, 1 << 16)
            if not data:
                return None
            with suppress(BrokenPipeError):
                _write(to_server, data)
        status = processes.status_of(server)
    return status


def _write(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


def _end(child: int, is_alive: bool) -> None:
    if is_alive:
        processes.kill_tree(child)
        os.waitpid(child, 0)
    processes.kill_group(child)


def _serve(
    settings: Dict[str, Any], requests: int, replies: int, running: processes.RunningStep
) -> NoReturn:
    def reply(message: Dict[str, Any]) -> None:
        _write(replies, json.dumps(message).encode() + b"\n")

    processes.adopt_orphans()
    # conda-forge's PyTorch looks there for headers when it compiles a model.
    os.environ.setdefault("CONDA_PREFIX", sys.prefix)
    gc.disable()  # Imports make much, and almost no garbage.
    try:
        from crossload_worker.base import (
            footprint,
            inventory,
            libraries,
            shared_files,
            usage,
            watcher,
        )

        if settings["shares_files"]:
            shared_files.protect()
        footprint.watch_imports()

        from crossload_worker.sdk import adapters, suites
        from crossload_worker.steps import dispatch

        usage.watch()

        libraries.preload([os.path.join(sys.prefix, "lib", name) for name in settings["libraries"]])
        greeting = inventory.take(settings["preload"])
        for name in settings["submodules"]:
            with usage.ahead(name.partition(".")[0]), suppress(Exception):
                importlib.import_module(name)
        for suite in settings["suites"]:
            # One that does not import fails its own steps, and no others.
            with usage.ahead(), suppress(Exception):
                suites.hooks_of(suite)
        with suppress(Exception):
            adapters.load_fallbacks()
        with usage.ahead():
            importlib.invalidate_caches()  # A step may call it, and the first call imports much.
        watcher.list_installed()
        inventory.settle()
        if hasattr(gc, "freeze"):
            gc.freeze()  # Or a step's first collection would copy most of this process's memory.
        gc.enable()
        reply(greeting)
    except Exception as error:
        reply({"error": f"{type(error).__name__}: {error}", "log": traceback.format_exc()})
        os._exit(0)
    exits = processes.Exits()
    for line in os.fdopen(requests, "rb"):
        request = parse_request(json.loads(line))
        log, log_end = os.pipe()
        kills = processes.memory_kills()
        shared = _shared_files(settings)
        sys.stdout.flush()
        sys.stderr.flush()
        child = os.fork()
        if child == 0:
            exits.close()
            os.dup2(log_end, 1)
            os.dup2(log_end, 2)
            for descriptor in (requests, replies, log, log_end):
                os.close(descriptor)
            processes.become_step(running)
            dispatch.run(request)
        os.close(log_end)
        ending = _supervise(child, log, exits, request.timeout)
        running.pid = 0
        ending["out_of_memory"] = processes.memory_kills() > kills
        os.close(log)
        for path in _shared_files(settings) - shared:
            with suppress(OSError):
                volume_cleaner.remove(path)
        reply(ending)
    os._exit(0)


def _shared_files(settings: Dict[str, Any]) -> Set[str]:
    """A container's /dev/shm is the one place for a step's files that the host cannot empty."""
    names = os.listdir("/dev/shm") if settings["contained"] else []
    return {os.path.join("/dev/shm", name) for name in names}


def _supervise(child: int, log: int, exits: processes.Exits, timeout: float) -> Dict[str, Any]:
    """Wait for a step's process, not for its output: a grandchild can hold that open for ever."""
    deadline = time.monotonic() + timeout
    tail = b""
    status = None
    reading = [log]
    while status is None and time.monotonic() < deadline:
        if exits.wait(reading, timeout=deadline - time.monotonic()):
            data = os.read(log, LOG_BYTES)
            tail = (tail + data)[-LOG_BYTES:]
            reading = [log] if data else []
        status = processes.status_of(child)
    _end(child, is_alive=status is None)
    processes.kill_children()
    if select.select([log], [], [], 0)[0]:
        tail = (tail + os.read(log, 16 * LOG_BYTES))[-LOG_BYTES:]
    return {"status": status, "log": tail.decode("utf-8", "replace")}
