"""What a Dask worker does. It keeps a pool for each run, so its workers serve many steps."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from distributed import get_worker

from crossload.core.steps import Bundle, Fault, Step
from crossload.environments import platforms
from crossload.environments.install import Locked
from crossload.execution import keys
from crossload.execution.attempt import Attempt
from crossload.execution.collect import unusable
from crossload.execution.dask.transfer import Carrier, Parcel
from crossload.execution.pool import Desk, Pool, Post
from crossload.execution.snapshot import Snapshot
from crossload.execution.worker_client import host_variables
from crossload.runtimes import Runtimes, choose
from crossload.runtimes.gpus import Gpu, Gpus
from crossload.store.blobs import Blobs
from crossload.store.folder import hash_content
from crossload.util.errors import CrossloadError, EnvError, UnreadableError
from crossload.util.folders import cache_folder, remove, scratch
from crossload.util.hashing import hash_files, hash_value
from crossload.util.progress import Progress

# The resource that marks a worker as one for CUDA steps.
GPU = "GPU"
# A worker that cannot find this key does not have the run's bucket.
MARK = "run"
# A run that is silent for this long was killed, or has other workers. It can come back.
_IDLE_SECONDS = 120


@dataclass(frozen=True)
class Run:
    id: str
    # Of crossload's own files.
    edition: str
    platform: str
    runtime: str
    registry: str | None
    cells_per_gpu: int
    blobs: Blobs


@dataclass(frozen=True)
class Order:
    """The arguments of one attempt, with parcels in place of the run's own paths."""

    steps: Sequence[Step]
    needs: Mapping[str, Parcel]
    snapshot: Snapshot
    listed: Parcel
    # Its root is relative to `packages`, which holds its local wheels and projects.
    locked: Locked
    packages: Parcel
    network: bool


@dataclass(frozen=True)
class Answer:
    worker: str
    # By the step's place in the order.
    results: Mapping[int, Fault | Parcel]
    rest: Attempt


@dataclass(frozen=True)
class Description:
    # All of the machine that could change a step's numbers.
    identity: str
    # The digests of the locks.
    built: frozenset[str]


@cache
def edition() -> str:
    root = Path(__file__).parents[2]
    files = [*root.rglob("*.py"), *root.rglob("*.toml")]
    return hash_value([hash_files(root, files), keys.worker_digest()])


def gpus() -> list[Gpu]:
    return Gpus().found


def describe(run: Run, environments: Sequence[Locked]) -> Description:
    _refuse_if_unlike(run)
    runtime = choose(run.runtime, print)
    built = (locked.lock.digest for locked in environments if runtime.is_built(locked))
    return Description(_identity(runtime.identity()), frozenset(built))


def carry_out(run: Run, order: Order) -> Answer | EnvError:
    """A fault is a value: to Dask, an exception is a task that went wrong."""
    try:
        _refuse_if_unlike(run)
        with _station(run) as station:
            return station.carry_out(order)
    except (CrossloadError, OSError) as error:
        return EnvError(f"on the Dask worker {get_worker().name}: {error}")


def close(run_id: str) -> None:
    with _MUTEX:
        station = _STATIONS.pop(run_id, None)
    if station:
        station.close()


class _Station:
    def __init__(self, run: Run) -> None:
        if not run.blobs.bucket.has(run.blobs.prefix + MARK):
            raise EnvError(
                f"it cannot see the run's files in {run.blobs.bucket}. "
                "Give the run a --store that every worker can reach."
            )
        self.users = 0
        self.timer: threading.Timer | None = None
        self._worker = get_worker()
        self._locked: dict[str, Locked] = {}
        self._mutex = threading.Lock()
        self._stack = ExitStack()
        work, progress = self._stack.enter_context(scratch(cache_folder() / "builds")), Progress()
        self._carrier = Carrier(run.blobs, work / "parcels")
        runtimes = Runtimes(run.runtime, progress.say, run.registry)
        cards, lanes = Gpus(share=run.cells_per_gpu), self._worker.state.nthreads
        self._pool = self._stack.enter_context(Pool(runtimes, {}, cards, lanes, work, progress))

    def close(self) -> None:
        self._stack.close()

    def carry_out(self, order: Order) -> Answer:
        take, answers = self._carrier.take, list[Answer]()
        needs = {name: Bundle(take(parcel), parcel.files) for name, parcel in order.needs.items()}
        snapshot = order.snapshot.with_listed_in(take(order.listed))

        def task(desk: Desk) -> None:
            tried = desk(order.steps, needs, snapshot)
            results = {
                order.steps.index(step): self._sent(step, result)
                for step, result in tried.results.items()
            }
            rest = replace(tried, results={}, runtime=_identity(tried.runtime))
            answers.append(Answer(self._worker.address, results, rest))

        self._pool.submit(Post(self._admitted(order).environment, order.network), task).result()
        return answers[0]

    def _admitted(self, order: Order) -> Locked:
        """Every order brings a copy of its environment, and the pool must know it for the same."""
        with self._mutex:
            if (name := order.locked.environment.name) not in self._locked:
                root = self._carrier.take(order.packages) / order.locked.root
                root.mkdir(parents=True, exist_ok=True)
                self._pool.admit(locked := replace(order.locked, root=root))
                self._locked[name] = locked
            return self._locked[name]

    def _sent(self, step: Step, result: Fault | Path) -> Fault | Parcel:
        if isinstance(result, Fault):
            return result
        try:
            return self._carrier.send_whole(result, hash_content(result))
        except UnreadableError as error:
            return unusable(step, str(error))
        finally:
            remove(result)


_STATIONS: dict[str, _Station] = {}
_MUTEX = threading.RLock()


@contextmanager
def _station(run: Run) -> Iterator[_Station]:
    with _MUTEX:
        station = _STATIONS[run.id] = _STATIONS.get(run.id) or _Station(run)
        station.users += 1
    try:
        yield station
    finally:
        with _MUTEX:
            station.users -= 1
            if station.timer:
                station.timer.cancel()
            station.timer = threading.Timer(_IDLE_SECONDS, _close_if_idle, [run.id])
            station.timer.daemon = True
            station.timer.start()


def _close_if_idle(run_id: str) -> None:
    with _MUTEX:
        if run_id in _STATIONS and not _STATIONS[run_id].users:
            close(run_id)


def _refuse_if_unlike(run: Run) -> None:
    if run.edition != edition():
        raise EnvError("it has another crossload than this run. Install the same in both.")
    if run.platform != (own := platforms.current().name):
        raise EnvError(f"it is {own}, and the run's locks are for {run.platform}.")


def _identity(runtime: str) -> str:
    return f"{runtime} {hash_value([keys.processor(), host_variables()])[:12]}"
