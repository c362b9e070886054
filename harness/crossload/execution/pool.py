"""Runs tasks on workers, a few at a time, starting as few workers as it can."""

import threading
import uuid
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol, Self

from crossload.core.matrix import Environment
from crossload.core.steps import Bundle, Step
from crossload.environments.install import Locked
from crossload.execution.attempt import Attempt, attempt, label
from crossload.execution.copies import Copies
from crossload.execution.snapshot import Snapshot
from crossload.execution.worker_client import Worker
from crossload.runtimes import Runtimes
from crossload.runtimes.base import Access, Runtime
from crossload.runtimes.gpus import Gpu, Gpus
from crossload.util.errors import EnvError, Stopped
from crossload.util.folders import exclusive, remove
from crossload.util.hashing import hash_value
from crossload.util.progress import Progress

# Makes one attempt on a worker. It raises EnvError if none can be had.
Desk = Callable[[Sequence[Step], Mapping[str, Bundle], Snapshot], Attempt]
Task = Callable[[Desk], None]


class Post(NamedTuple):
    """The kind of worker that a task needs."""

    environment: Environment
    network: bool = False


class Workers(Protocol):
    """This machine's, or a cluster's."""

    closed: bool

    def identity(self, environment: Environment) -> str:
        """That of the runtime which it runs in."""

    def submit(self, post: Post, task: Task) -> Future[None]: ...

    def prepare(self, post: Post) -> None:
        """Tasks for it will come."""


class _Seat(NamedTuple):
    """The right to run one task on a GPU."""

    gpu: Gpu
    number: int


@dataclass
class _Lane:
    """A thread with one worker. It keeps to its post while that has work."""

    post: Post | None = None
    worker: Worker | None = None
    seat: _Seat | None = None


def ensure_built(runtime: Runtime, locked: Locked, progress: Progress) -> None:
    if not runtime.is_built(locked):
        with progress.doing(f"build {locked.environment.lock_name}", slow=True):
            runtime.build(locked)


class Pool:
    def __init__(
        self,
        runtimes: Runtimes,
        environments: Mapping[Environment, Locked],
        gpus: Gpus,
        jobs: int,
        folder: Path,
        progress: Progress,
    ) -> None:
        self._choice, self._gpus = runtimes, gpus
        self._runtimes: dict[Environment, Runtime] = {}
        self._identities: dict[Environment, str] = {}
        self._environments: dict[Environment, Locked] = {}
        self._folder, self._copies = folder, Copies(folder)
        self._progress = progress
        self._changed = threading.Condition()
        self._queues: dict[Post, deque[tuple[Task, Future[None]]]] = {}
        self._prepared: set[Post] = set()
        self._to_prepare: deque[Post] = deque()
        self._lanes = [_Lane() for _ in range(jobs)]
        self._seats: list[_Seat] = []
        self._building: dict[str, threading.Lock] = {}
        self._broken: dict[Post, EnvError] = {}
        self.closed = False
        for locked in environments.values():
            if not gpus.lack(locked.environment):
                self.admit(locked)

    def admit(self, locked: Locked) -> None:
        environment, gpus = locked.environment, self._gpus
        if lack := gpus.lack(environment):
            raise EnvError(lack.message)
        runtime = self._choice.of(environment)
        with self._changed:
            self._runtimes[environment], self._environments[environment] = runtime, locked
            self._identities[environment] = runtime.identity()
            self._building.setdefault(environment.lock_name, threading.Lock())
            if environment.needs_gpu:
                self._seats = [_Seat(gpu, n) for n in range(gpus.share) for gpu in gpus.found]

    def __enter__(self) -> Self:
        # Daemon threads, so that Ctrl-C does not wait for a build.
        for lane in self._lanes:
            threading.Thread(target=self._work, args=[lane], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self.closed = True
            self._changed.notify_all()
        for worker in filter(None, (lane.worker for lane in self._lanes)):
            worker.stop()

    def identity(self, environment: Environment) -> str:
        return self._identities.get(environment, "")

    def submit(self, post: Post, task: Task) -> Future[None]:
        future: Future[None] = Future()
        with self._changed:
            self._queues.setdefault(post, deque()).append((task, future))
            self._changed.notify_all()
        return future

    def prepare(self, post: Post) -> None:
        """A lane that has nothing else to do builds and starts it."""
        with self._changed:
            known = post.environment in self._runtimes and not post.environment.needs_gpu
            if known and post not in self._prepared:
                self._prepared.add(post)
                self._to_prepare.append(post)
                self._changed.notify_all()

    def _work(self, lane: _Lane) -> None:
        while taken := self._take(lane):
            task, future = taken
            try:
                with self._against_other_runs(lane.seat):
                    task(partial(self._attempt, lane))
                future.set_result(None)
            except BaseException as error:
                future.set_exception(error)

    def _attempt(
        self, lane: _Lane, steps: Sequence[Step], needs: Mapping[str, Bundle], snapshot: Snapshot
    ) -> Attempt:
        worker = self._worker(lane)
        with self._progress.doing(label(steps)):
            tried = attempt(steps, needs, snapshot, worker, self._copies)
        return replace(tried, runtime=self.identity(worker.locked.environment))

    def _warm(self, lane: _Lane, _: Desk) -> None:
        self._worker(lane)

    def _take(self, lane: _Lane) -> tuple[Task, Future[None]] | None:
        with self._changed:
            if lane.seat:
                lane.seat = None
                self._changed.notify_all()
            while not self.closed:
                seat = self._free_seat(lane)
                if post := self._choose(lane, has_seat=seat is not None):
                    lane.post, lane.seat = post, seat if post.environment.needs_gpu else None
                    return self._queues[post].popleft()
                while self._to_prepare and not lane.post:
                    if (post := self._to_prepare.popleft()) not in self._served():
                        lane.post = post
                        # If it fails, so will the tasks that come, and they report it.
                        return partial(self._warm, lane), Future()
                self._changed.wait()
        return None

    def _served(self) -> list[Post | None]:
        return [lane.post for lane in self._lanes]

    def _free_seat(self, lane: _Lane) -> _Seat | None:
        """If it can be, on the GPU that the lane's worker has: another means a new worker."""
        taken, own = [other.seat for other in self._lanes], lane.worker and lane.worker.access.gpu
        free = [seat for seat in self._seats if seat not in taken]
        return min(free, key=lambda seat: seat.gpu != own, default=None)

    def _choose(self, lane: _Lane, has_seat: bool) -> Post | None:
        waiting = [
            post
            for post, queue in self._queues.items()
            if queue and (has_seat or not post.environment.needs_gpu)
        ]
        if lane.post in waiting:
            return lane.post
        served = self._served()
        if unserved := [post for post in waiting if post not in served]:
            return unserved[0]
        # Starting a second worker takes about as long as a step does.
        crowded = [post for post in waiting if len(self._queues[post]) > 1]
        return max(crowded, key=lambda post: len(self._queues[post]), default=None)

    def _against_other_runs(self, seat: _Seat | None) -> AbstractContextManager[object]:
        return exclusive(f"gpu-{hash_value([seat.gpu.id, seat.number])}") if seat else nullcontext()

    def _worker(self, lane: _Lane) -> Worker:
        assert lane.post
        environment, worker = lane.post.environment, lane.worker
        access = Access(lane.seat.gpu if lane.seat else None, lane.post.network)
        if worker:
            if worker.alive and (worker.locked.environment, worker.access) == (environment, access):
                return worker
            worker.stop()
            remove(worker.folder)
        runtime, locked = self._runtimes[environment], self._environments[environment]
        try:
            with self._building[environment.lock_name]:
                if lane.post in self._broken:
                    raise self._broken[lane.post]
                ensure_built(runtime, locked, self._progress)
            if self.closed:
                raise Stopped
            lane.worker = Worker(runtime, locked, self._folder / uuid.uuid4().hex[:8], access)
            with self._progress.doing(f"start {environment.name}"):
                try:
                    lane.worker.start()
                finally:
                    if self.closed:
                        raise Stopped
        except EnvError as error:
            self._broken[lane.post] = error
            raise
        return lane.worker
