"""Runs tasks on workers, a few at a time, starting as few workers as it can."""

import threading
import time
import uuid
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol, Self

from crossload.core.matrix import Environment
from crossload.core.outcomes import Bundle
from crossload.core.steps import Step
from crossload.environments.install import LockedEnvironment
from crossload.execution.attempt import Attempt, attempt, label
from crossload.execution.copies import CopyPool
from crossload.execution.headroom import Headroom, estimate_memory
from crossload.execution.pace import Pace
from crossload.execution.snapshot import Snapshot
from crossload.execution.spares import SpareWorkers
from crossload.execution.worker_client import Worker
from crossload.runtimes import Runtimes
from crossload.runtimes.base import Access, Runtime
from crossload.runtimes.gpus import Gpu, Gpus
from crossload.util.errors import Cancelled, EnvError
from crossload.util.hashing import hash_value
from crossload.util.locking import file_lock
from crossload.util.memory import BYTES_FOR_A_WORKER, memory_limit
from crossload.util.progress import Progress

# Makes one attempt on a worker. It raises EnvError if none can be had.
RunAttempt = Callable[[Sequence[Step], Mapping[str, Bundle], Snapshot], Attempt]
Task = Callable[[RunAttempt], None]


class WorkerKey(NamedTuple):
    """The kind of worker that a task needs."""

    environment: Environment
    network: bool = False


class Workers(Protocol):
    """The workers of this machine, or of a cluster."""

    closed: bool

    def identity(self, environment: Environment) -> str:
        """Identify the runtime that an environment runs in."""

    def submit(self, key: WorkerKey, task: Task) -> Future[None]: ...

    def prepare(self, key: WorkerKey) -> None:
        """Tasks for it will come."""


class _GpuLease(NamedTuple):
    """The right to run one task on a GPU."""

    gpu: Gpu
    number: int


@dataclass
class _Slot:
    """A thread with one worker."""

    key: WorkerKey | None = None
    worker: Worker | None = None
    lease: _GpuLease | None = None


def ensure_built(runtime: Runtime, locked: LockedEnvironment, progress: Progress) -> None:
    if not runtime.is_built(locked):
        with progress.doing(f"build {locked.environment.lock_name}", slow=True):
            runtime.build(locked)


class Pool:
    """This machine's workers. It has `jobs` slots, each a thread with at most one worker.

    A task is queued under the kind of worker that it needs. A slot keeps to its kind while that
    has work, and otherwise builds and starts another, so building overlaps with running.
    """

    def __init__(
        self,
        runtimes: Runtimes,
        environments: Mapping[Environment, LockedEnvironment],
        gpus: Gpus,
        jobs: int,
        folder: Path,
        progress: Progress,
    ) -> None:
        self._choice = runtimes
        self._gpus = gpus
        self._runtimes: dict[Environment, Runtime] = {}
        self._identities: dict[Environment, str] = {}
        self._environments: dict[Environment, LockedEnvironment] = {}
        self._folder = folder
        self._copies = CopyPool(folder)
        # The rest is for the host, and for the frameworks that the workers hold.
        self._headroom = Headroom(memory_limit() * 3 // 4)
        # The cases whose steps run alone.
        self._hungry: set[str] = set()
        self._progress = progress
        self._changed = threading.Condition()
        self._queues: dict[WorkerKey, deque[tuple[Task, Future[None]]]] = {}
        self._paces: dict[WorkerKey, Pace] = defaultdict(Pace)
        self._prepared: set[WorkerKey] = set()
        self._to_prepare: deque[WorkerKey] = deque()
        self._slots = [_Slot() for _ in range(jobs)]
        self._spares = SpareWorkers(min(jobs, memory_limit() // BYTES_FOR_A_WORKER - jobs))
        self._leases: list[_GpuLease] = []
        self._building: dict[str, threading.Lock] = {}
        self._broken: dict[WorkerKey, EnvError] = {}
        self.closed = False
        for locked in environments.values():
            if not gpus.lack(locked.environment):
                self.register(locked)

    def register(self, locked: LockedEnvironment) -> None:
        environment, gpus = locked.environment, self._gpus
        if lack := gpus.lack(environment):
            raise EnvError(lack.message)
        runtime = self._choice.of(environment)
        with self._changed:
            self._runtimes[environment] = runtime
            self._environments[environment] = locked
            self._identities[environment] = runtime.identity()
            self._building.setdefault(environment.lock_name, threading.Lock())
            if environment.needs_gpu:
                self._leases = [_GpuLease(gpu, n) for n in range(gpus.share) for gpu in gpus.found]

    def __enter__(self) -> Self:
        # Daemon threads, so that Ctrl-C does not wait for a build.
        for slot in self._slots:
            threading.Thread(target=self._work, args=[slot], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self.closed = True
            self._changed.notify_all()
        for worker in filter(None, (slot.worker for slot in self._slots)):
            worker.stop()
        self._spares.close()

    def identity(self, environment: Environment) -> str:
        return self._identities.get(environment, "")

    def submit(self, key: WorkerKey, task: Task) -> Future[None]:
        future: Future[None] = Future()
        with self._changed:
            self._queues.setdefault(key, deque()).append((task, future))
            self._changed.notify_all()
        return future

    def prepare(self, key: WorkerKey) -> None:
        """A slot that has nothing else to do builds and starts it."""
        with self._changed:
            known = key.environment in self._runtimes and not key.environment.needs_gpu
            if known and key not in self._prepared:
                self._prepared.add(key)
                self._to_prepare.append(key)
                self._changed.notify_all()

    def _work(self, slot: _Slot) -> None:
        while taken := self._take(slot):
            task, future = taken
            try:
                with self._against_other_runs(slot.lease):
                    task(partial(self._attempt, slot))
                future.set_result(None)
            except BaseException as error:
                future.set_exception(error)

    def _attempt(
        self, slot: _Slot, steps: Sequence[Step], needs: Mapping[str, Bundle], snapshot: Snapshot
    ) -> Attempt:
        """A step that is killed beside another may have lacked memory, and is tried again alone."""
        assert slot.key
        # On a Dask worker, the step's own environment is a copy that the pool does not know.
        case, environment = steps[0].case.name, slot.key.environment
        size = self._headroom.size if case in self._hungry else estimate_memory(needs)
        worker = self._worker(slot)
        with self._headroom.reserve(size) as reserved, self._progress.doing(label(steps)):
            if self.closed:
                raise Cancelled
            tried = attempt(steps, needs, snapshot, worker, self._copies)
        self._paces[slot.key].note_step(tried.seconds)
        if tried.was_killed and reserved.was_shared and not (environment.memory or self.closed):
            self._hungry.add(case)
            return self._attempt(slot, steps, needs, snapshot)
        return replace(tried, runtime=self._identities[environment])

    def _warm(self, slot: _Slot, _: RunAttempt) -> None:
        self._worker(slot)

    def _take(self, slot: _Slot) -> tuple[Task, Future[None]] | None:
        with self._changed:
            if slot.lease:
                slot.lease = None
                self._changed.notify_all()
            while not self.closed:
                lease = self._free_lease(slot)
                if key := self._choose(slot, has_lease=lease is not None):
                    slot.key = key
                    slot.lease = lease if key.environment.needs_gpu else None
                    return self._queues[key].popleft()
                while self._to_prepare and not slot.key:
                    if (key := self._to_prepare.popleft()) not in self._keys_in_use():
                        slot.key = key
                        # If it fails, so will the tasks that come, and they report it.
                        return partial(self._warm, slot), Future()
                # A queue can become worth another worker merely by standing still.
                self._changed.wait(1 if any(self._queues.values()) else None)
        return None

    def _keys_in_use(self) -> list[WorkerKey | None]:
        return [slot.key for slot in self._slots]

    def _free_lease(self, slot: _Slot) -> _GpuLease | None:
        """If it can be, on the GPU that the slot's worker has: another means a new worker."""
        taken = [other.lease for other in self._slots]
        own = slot.worker and slot.worker.access.gpu
        free = [lease for lease in self._leases if lease not in taken]
        return min(free, key=lambda lease: lease.gpu != own, default=None)

    def _choose(self, slot: _Slot, has_lease: bool) -> WorkerKey | None:
        waiting = [
            key
            for key, queue in self._queues.items()
            if queue and (has_lease or not key.environment.needs_gpu)
        ]
        if slot.key in waiting:
            return slot.key
        served = self._keys_in_use()
        if unserved := [key for key in waiting if key not in served]:
            return unserved[0]
        crowded = [
            key
            for key in waiting
            if self._paces[key].needs_help(len(self._queues[key]), served.count(key))
        ]
        return max(crowded, key=lambda key: len(self._queues[key]), default=None)

    def _against_other_runs(self, lease: _GpuLease | None) -> AbstractContextManager[object]:
        return (
            file_lock(f"gpu-{hash_value([lease.gpu.id, lease.number])}") if lease else nullcontext()
        )

    def _worker(self, slot: _Slot) -> Worker:
        assert slot.key
        environment = slot.key.environment
        access = Access(slot.lease.gpu if slot.lease else None, slot.key.network)
        if slot.worker and slot.worker.serves(environment, access):
            return slot.worker
        left, slot.worker = slot.worker, self._spares.take(environment, access)
        if left:
            self._spares.keep(left)
        if slot.worker:
            return slot.worker
        runtime, locked = self._runtimes[environment], self._environments[environment]
        try:
            with self._building[environment.lock_name]:
                if slot.key in self._broken:
                    raise self._broken[slot.key]
                ensure_built(runtime, locked, self._progress)
            if self.closed:
                raise Cancelled
            slot.worker = Worker(runtime, locked, self._folder / uuid.uuid4().hex[:8], access)
            with self._progress.doing(f"start {environment.name}"):
                try:
                    started = time.monotonic()
                    slot.worker.start()
                    self._paces[slot.key].start_seconds = time.monotonic() - started
                finally:
                    if self.closed:
                        raise Cancelled
        except EnvError as error:
            self._broken[slot.key] = error
            raise
        return slot.worker
