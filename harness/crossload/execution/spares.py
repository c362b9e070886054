"""Keeps the workers that slots have left, as an environment that wrote will soon be read in."""

import threading

from crossload.core.matrix import Environment
from crossload.execution.worker_client import Worker
from crossload.runtimes.base import Access
from crossload.util.folders import remove


class SpareWorkers:
    def __init__(self, most: int) -> None:
        self._most = most
        self._mutex = threading.Lock()
        # The one that has been idle for longest is first.
        self._idle: list[Worker] = []

    def take(self, environment: Environment, access: Access) -> Worker | None:
        with self._mutex:
            for worker in self._idle:
                if worker.serves(environment, access):
                    self._idle.remove(worker)
                    return worker
        return None

    def keep(self, worker: Worker) -> None:
        """One on a GPU is not kept, since its framework may hold some of that."""
        if not worker.alive or worker.access.gpu:
            _discard(worker)
            return
        with self._mutex:
            self._idle.append(worker)
            oldest = self._idle.pop(0) if len(self._idle) > self._most else None
        if oldest:
            _discard(oldest)

    def close(self) -> None:
        with self._mutex:
            self._most, idle, self._idle = 0, self._idle, []
        for worker in idle:
            worker.stop()


def _discard(worker: Worker) -> None:
    worker.stop()
    remove(worker.folder)
