"""Gets a project's steps what they need to run: the user's files, locks, and a pool of workers."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from crossload.core.matrix import Environment
from crossload.core.outcomes import Fault, Outcome, Outcomes
from crossload.core.steps import Cell, FolderRef, Step, UserFiles
from crossload.core.verdicts import Verdict
from crossload.environments.install import LockedEnvironment
from crossload.environments.lock import Lock
from crossload.execution.existing import inspect
from crossload.execution.pool import Pool
from crossload.execution.scheduler import Engine, Reuse, execute
from crossload.planning.plan import with_locked_directions
from crossload.project.options import ProjectOptions, RunOptions
from crossload.project.project import Project
from crossload.runtimes import Runtimes
from crossload.runtimes.gpus import Gpus
from crossload.store.buckets import open_bucket
from crossload.store.folder import FolderStore
from crossload.store.published import Published
from crossload.util.errors import EnvError, UnreadableError, UsageError
from crossload.util.locking import scratch
from crossload.util.progress import Progress

if TYPE_CHECKING:
    from crossload.execution.dask.client import Cluster


class StepRunner:
    """Runs any of a project's steps, on this machine or on a cluster, and remembers their locks."""

    def __init__(self, project: Project, options: RunOptions) -> None:
        self.project = project
        self.options = options
        self.runtimes = Runtimes(options.runtime, Progress().say, options.registry)
        self._cluster, self._gpus = _connect(options)
        # For environments that a command makes up. They are no part of the user's project.
        trials = project.options.artifacts_folder / "trials"
        self._trials = replace(project.locks, frozen=False, shared=False, folder=trials)
        self._locks: dict[Environment, Lock] = {}
        # Whether an environment has had more than one lock while this runner was in use.
        self.has_relocked = False

    @contextmanager
    def execute(
        self, steps: Mapping[Step, Reuse], *more: FolderRef, jobs: int | None = None
    ) -> Iterator[Outcomes]:
        """Give the outcomes of these steps, what they need, and `more`. Some end with the block."""
        wanted = users_files(steps, more)
        artifacts = self.project.options.artifacts_folder
        will_run = any(reuse is not Reuse.LAST for reuse in steps.values())

        def may_lock(environment: Environment) -> bool:
            return will_run and not self._gpus.lack(environment)

        with scratch(artifacts / ".scratch") as work:
            with Progress() as progress, ExitStack() as stack:
                # First, so that a fault in the user's files is found before anything is built.
                supplied = _supply(wanted, work, self.project.published, progress)
                locked = self.lock((step.environment for step in steps), progress, may_lock)
                known = self.project.matrix.known
                engine = Engine(FolderStore(artifacts), locked, known, progress, work, self._gpus)
                if will_run:
                    engine = self._with_pool(engine, jobs or self.options.jobs, stack)
                outcomes = execute(steps, supplied, engine)
            yield outcomes

    def hash_files(self, wanted: Iterable[UserFiles]) -> Outcomes:
        """Give the user's files as steps would get them, but with their hashes alone."""
        scratches = self.project.options.artifacts_folder / ".scratch"
        with scratch(scratches) as work, Progress() as progress:
            return _supply(dict.fromkeys(wanted), work, self.project.published, progress)

    def lock(
        self,
        environments: Iterable[Environment],
        progress: Progress,
        may_make: Callable[[Environment], bool] = lambda _: True,
    ) -> dict[Environment, LockedEnvironment | EnvError]:
        locks: dict[str, Lock | EnvError] = {}

        def find(environment: Environment) -> Lock | EnvError:
            baseline = environment.baseline
            base = locks[owner(baseline)] if baseline else None
            if isinstance(base, EnvError):
                return EnvError(f"its baseline has no lock: {base}")
            try:
                return self._find_lock(environment, base, progress, may_make(environment))
            except EnvError as error:
                return error

        def owner(environment: Environment) -> str:
            # Variants share a lock. One that exists can be given another path by a variable.
            return environment.name if environment.exists else environment.lock_name

        wanted = dict.fromkeys(e for e in environments if not e.unavailable)
        listed = [e for e in self.project.matrix.environments if e in wanted]
        ordered = list(dict.fromkeys([*listed, *wanted]))
        owners = {owner(e): e for one in reversed(ordered) for e in _with_baselines(one)}
        with ThreadPoolExecutor(self.options.jobs) as threads:
            while waiting := {name: e for name, e in owners.items() if name not in locks}:
                ready = {
                    n: e for n, e in waiting.items() if not e.baseline or owner(e.baseline) in locks
                }
                locks |= dict(zip(ready, threads.map(find, ready.values()), strict=True))
        found: dict[Environment, LockedEnvironment | EnvError] = {}
        for environment in ordered:
            lock = locks[owner(environment)]
            if isinstance(lock, EnvError):
                found[environment] = lock
            else:
                self.has_relocked |= self._locks.get(environment, lock).digest != lock.digest
                self._locks[environment] = lock
                found[environment] = LockedEnvironment(environment, lock, self.project.locks.root)
        return found

    def current_locks(self) -> dict[Environment, Lock]:
        """Give those of the selected cells' writers and readers, as far as they are at hand."""
        involved = {e for cell in self.project.selected for e in cell.environments}
        unseen = (e for e in involved - self._locks.keys() if not e.exists)
        return {e: lock for e in unseen if (lock := self.project.locks.current(e))} | self._locks

    def cells(self) -> list[Cell]:
        """Give the selected cells, with what the locks add to their directions."""
        return with_locked_directions(self.project.selected, self.current_locks())

    def flags(self) -> list[str]:
        """Give the flags with which another command finds the same project and runtime."""
        options = self.project.options
        flags = []
        if options.file != ProjectOptions.file:
            flags += ["-f", str(options.file)]
        if options.artifacts:
            flags += ["--artifacts", str(options.artifacts)]
        if self.runtimes.name != "auto":
            flags += ["--runtime", self.runtimes.name]
        if options.store:
            flags += ["--store", options.store]
        if self._gpus.chosen:
            flags += ["--gpus", ",".join(self._gpus.chosen)]
        return flags

    def rerun(self) -> list[str]:
        """Give the command that runs one cell again, but for the cell's id."""
        return ["crossload", "run", *self.flags(), "--fresh", "--cell"]

    def _find_lock(
        self, environment: Environment, base: Lock | None, progress: Progress, may_make: bool
    ) -> Lock:
        if environment.exists and environment in self._locks:
            return self._locks[environment]
        if environment.exists:
            with progress.doing(f"inspect {environment.lock_name}"):
                return inspect(environment, self.project.locks.root, self.runtimes, progress)
        locks = self._trials if environment.trial_label else self.project.locks
        if lock := locks.current(environment, base):
            return lock
        if not may_make:
            raise EnvError("it has no current lock. Run `crossload lock`.")
        locks.refuse_if_frozen(environment)
        with progress.doing(f"lock {environment.lock_name}"):
            return locks.make(environment, progress.say, base)

    def _with_pool(self, engine: Engine, jobs: int, stack: ExitStack) -> Engine:
        work = engine.scratch
        progress = engine.progress
        options = self.options
        locked = {e: f for e, f in engine.environments.items() if isinstance(f, LockedEnvironment)}
        own = {e: found for e, found in locked.items() if e.exists or not self._cluster}
        pool = stack.enter_context(Pool(self.runtimes, own, options.gpus, jobs, work, progress))
        if not self._cluster:
            return replace(engine, pool=pool)
        from crossload.execution.dask.pool import ClusterPool, new_run

        bucket = self.project.bucket or open_bucket(str(work))
        run = new_run(bucket, options.runtime, options.registry, options.gpus.share)
        theirs = {e: found for e, found in locked.items() if e not in own}
        spread = ClusterPool(self._cluster, run, pool, theirs, work, progress)
        return replace(engine, pool=stack.enter_context(spread))


def users_files(steps: Iterable[Step], more: Iterable[FolderRef]) -> list[UserFiles]:
    sources = (part.source for part in (*more, *(p for s in steps for p in s.needs.values())))
    return list(dict.fromkeys(source for source in sources if isinstance(source, UserFiles)))


def _with_baselines(environment: Environment) -> Iterator[Environment]:
    yield environment
    if environment.baseline:
        yield from _with_baselines(environment.baseline)


def _connect(options: RunOptions) -> "tuple[Cluster | None, Gpus]":
    if not options.scheduler:
        return None, options.gpus
    if not find_spec("distributed"):
        raise UsageError("--scheduler needs Dask. Install crossload[dask].")
    from crossload.execution.dask.client import Cluster, ClusterGpus

    cluster = Cluster(options.scheduler)
    own = options.gpus
    return cluster, ClusterGpus(own.chosen, own.required, own.share, cluster=cluster, own=own)


def _supply(
    wanted: Collection[UserFiles], work: Path, published: Published | None, progress: Progress
) -> Outcomes:
    if not wanted:
        return {}
    from crossload.sources.supply import supply_all  # Slow to import.

    def fetch(files: UserFiles) -> Outcome:
        record = files.record
        assert published
        assert record
        try:
            with progress.doing(f"fetch {files.case.name}/{record.format}/{record.writer}"):
                return Outcome(published.fetch(record))
        except UnreadableError as error:
            message = f"the published artifact is damaged: {error}."
            return Outcome(Fault(Verdict.WRITE_ERROR, message))

    own = [files for files in wanted if not files.record]
    stored = [files for files in wanted if files.record]
    outcomes = list(map(Outcome, supply_all(own, work, progress)))
    with ThreadPoolExecutor(4) as threads:
        outcomes += threads.map(fetch, stored)
    return dict(zip([*own, *stored], outcomes, strict=True))
