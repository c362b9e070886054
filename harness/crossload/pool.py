"""Runs tasks on workers, a few at a time, starting as few workers as it can."""

import threading
import uuid
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Self

from crossload.environments.install import Locked
from crossload.errors import EnvError, Stopped
from crossload.folders import remove
from crossload.matrix import Environment
from crossload.progress import Progress
from crossload.runtimes.base import Runtime
from crossload.worker import Worker

# A task calls its argument for a live worker, which raises EnvError if none can be had.
Task = Callable[[Callable[[], Worker]], None]


def ensure_built(runtime: Runtime, locked: Locked, progress: Progress) -> None:
    if not runtime.is_built(locked):
        with progress.doing(f"build {locked.environment.name}", slow=True):
            runtime.build(locked)


def _start_worker(get_worker: Callable[[], Worker]) -> None:
    get_worker()


class Pool:
    """Each lane is a thread with one worker, and keeps to its environment while that has work."""

    def __init__(
        self,
        runtime: Runtime,
        environments: Mapping[Environment, Locked],
        jobs: int,
        folder: Path,
        progress: Progress,
    ) -> None:
        self._runtime = runtime
        self._environments = environments
        self._folder = folder
        self._progress = progress
        self._changed = threading.Condition()
        self._queues: dict[Environment, deque[tuple[Task, Future[None]]]] = {}
        self._prepared: set[Environment] = set()
        self._to_prepare: deque[Environment] = deque()
        self._serving: list[Environment | None] = [None] * jobs
        self._workers: list[Worker | None] = [None] * jobs
        self._building = {environment: threading.Lock() for environment in environments}
        self._broken: dict[Environment, EnvError] = {}
        self.closed = False

    def __enter__(self) -> Self:
        # Daemon threads, so that Ctrl-C does not wait for a build.
        for lane in range(len(self._serving)):
            threading.Thread(target=self._work, args=[lane], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self.closed = True
            self._changed.notify_all()
        for worker in filter(None, self._workers):
            worker.stop()

    def submit(self, environment: Environment, task: Task) -> Future[None]:
        future: Future[None] = Future()
        with self._changed:
            self._queues.setdefault(environment, deque()).append((task, future))
            self._changed.notify_all()
        return future

    def prepare(self, environment: Environment) -> None:
        """Tasks for it will come. A lane that has nothing else to do builds and starts it."""
        with self._changed:
            if environment in self._environments and environment not in self._prepared:
                self._prepared.add(environment)
                self._to_prepare.append(environment)
                self._changed.notify_all()

    def _work(self, lane: int) -> None:
        while taken := self._take(lane):
            task, future = taken
            try:
                task(lambda: self._worker(lane))
                future.set_result(None)
            except BaseException as error:
                future.set_exception(error)

    def _take(self, lane: int) -> tuple[Task, Future[None]] | None:
        with self._changed:
            while not self.closed:
                if environment := self._choose(lane):
                    self._serving[lane] = environment
                    return self._queues[environment].popleft()
                while self._to_prepare and not self._serving[lane]:
                    if (environment := self._to_prepare.popleft()) not in self._serving:
                        self._serving[lane] = environment
                        # If it fails, so will the tasks that come, and they report it.
                        return _start_worker, Future()
                self._changed.wait()
        return None

    def _choose(self, lane: int) -> Environment | None:
        waiting = [environment for environment, queue in self._queues.items() if queue]
        if self._serving[lane] in waiting:
            return self._serving[lane]
        if unserved := [environment for environment in waiting if environment not in self._serving]:
            return unserved[0]
        # Starting a second worker takes about as long as a step does.
        crowded = [environment for environment in waiting if len(self._queues[environment]) > 1]
        return max(crowded, key=lambda environment: len(self._queues[environment]), default=None)

    def _worker(self, lane: int) -> Worker:
        environment, worker = self._serving[lane], self._workers[lane]
        assert environment
        if worker and worker.alive and worker.locked.environment is environment:
            return worker
        if worker:
            worker.stop()
            remove(worker.folder)
        locked = self._environments[environment]
        try:
            with self._building[environment]:
                if environment in self._broken:
                    raise self._broken[environment]
                ensure_built(self._runtime, locked, self._progress)
            if self.closed:
                raise Stopped
            worker = Worker(self._runtime, locked, self._folder / uuid.uuid4().hex[:8])
            self._workers[lane] = worker
            with self._progress.doing(f"start {environment.name}"):
                try:
                    worker.start()
                finally:
                    if self.closed:
                        raise Stopped
        except EnvError as error:
            self._broken[environment] = error
            raise
        return worker
