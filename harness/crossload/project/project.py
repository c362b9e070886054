"""A matrix with its plan, its locks and its folders: what every stage starts from."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from crossload import config
from crossload.core.matrix import Case, Environment
from crossload.core.sources import Download, InputFile
from crossload.core.steps import Cell, Fault, Outcome, Outcomes, Part, Step, Supply
from crossload.core.verdicts import Verdict
from crossload.environments import platforms
from crossload.environments.install import Locked
from crossload.environments.lock import Lock
from crossload.environments.locks import Locks
from crossload.execution.existing import inspect
from crossload.execution.pool import Pool
from crossload.execution.scheduler import Engine, Reuse, execute
from crossload.planning.plan import plan, with_locked_directions
from crossload.project.options import Options
from crossload.project.resolve import resolve
from crossload.project.stored_writers import with_stored
from crossload.runtimes import Runtimes
from crossload.runtimes.gpus import Gpus
from crossload.store.buckets import open_bucket
from crossload.store.folder import FolderStore
from crossload.store.published import Published
from crossload.util.errors import EnvError, UnreadableError, UsageError
from crossload.util.folders import scratch
from crossload.util.progress import Progress

if TYPE_CHECKING:
    from crossload.execution.dask.client import Cluster


class Project:
    def __init__(self, options: Options) -> None:
        self.options = options
        root = Path(os.path.abspath(options.file)).parent
        platform = platforms.named(options.platform) if options.platform else platforms.current()
        self.locks = Locks(
            root, options.locked, options.upgrade, options.shared_locks, None, platform
        )
        matrix = config.load(options.file, self.locks)
        location = options.store or matrix.store
        self.bucket = open_bucket(location) if location else None
        self.published = Published(self.bucket, options.artifacts_folder) if self.bucket else None
        options.selection.require_cases(matrix.cases)
        with Progress() as progress:
            listed = replace(matrix, cases=tuple(map(self._listed, matrix.cases)))
            self.matrix = resolve(listed, progress, self._is_wanted)
        self.planned = plan(self.matrix)
        is_known = self.planned or not any(map(options.selection.may_select, matrix.cases))
        self.selected = options.selection.apply(self.planned) if is_known else []
        self.runnable = [cell for cell in self.selected if not cell.case.skip]
        self.cluster, self.gpus = _cluster(options)
        self.runtimes = Runtimes(options.runtime, progress.say, options.registry)
        # For environments that a command makes up. They are no part of the user's project.
        self._trials = replace(
            self.locks, frozen=False, shared=False, folder=options.artifacts_folder / "trials"
        )
        self._found: dict[Environment, Lock] = {}

    def _is_wanted(self, case: Case) -> bool:
        sources = [
            case.source,
            *(i.source for i in case.inputs.values() if isinstance(i, InputFile)),
        ]
        is_remote = any(source and isinstance(source.origin, Download) for source in sources)
        may_fetch = self.options.with_downloads or not is_remote
        return may_fetch and self.options.selection.may_select(case)

    def _listed(self, case: Case) -> Case:
        is_selected = self.options.selection.may_select(case)
        if not case.stored or not self.options.with_stored or not is_selected:
            return case
        if not self.published:
            raise UsageError(f"{case.place}: `stored` needs `store:` in the matrix, or --store.")
        # The very run that is about to publish the first one cannot find any.
        required = not (self.options.publish and case.writers)
        return with_stored(case, self.published, str(self.bucket), required)

    def cells(self) -> list[Cell]:
        """The selected cells, with what the locks add to their directions."""
        return with_locked_directions(self.selected, self.current_locks())

    def current_locks(self) -> dict[Environment, Lock]:
        """Those of the selected cells' writers and readers, as far as they are at hand."""
        involved = {e for cell in self.selected for e in (cell.writer, cell.reader) if e.runs}
        unseen = (e for e in involved - self._found.keys() if not e.exists)
        return {e: lock for e in unseen if (lock := self.locks.current(e))} | self._found

    def lock(
        self,
        environments: Iterable[Environment],
        progress: Progress,
        make: Callable[[Environment], bool] = lambda _: True,
    ) -> dict[Environment, Locked | EnvError]:
        def one(environment: Environment) -> Lock | EnvError:
            try:
                if environment.exists:
                    with progress.doing(f"inspect {environment.lock_name}"):
                        return inspect(environment, self.locks.root, self.runtimes, progress)
                locks = self._trials if environment.preferred else self.locks
                if lock := locks.current(environment):
                    return lock
                if not make(environment):
                    raise EnvError("it has no current lock. Run `crossload lock`.")
                locks.refuse_if_frozen(environment)
                with progress.doing(f"lock {environment.lock_name}"):
                    return locks.make(environment, progress.say)
            except EnvError as error:
                return error

        wanted = dict.fromkeys(e for e in environments if not e.unavailable)
        ordered = list(
            dict.fromkeys([*filter(wanted.__contains__, self.matrix.environments), *wanted])
        )
        # Variants share a lock. One that exists already can be given another path by a variable.
        owners = {e.name if e.exists else e.lock_name: e for e in reversed(ordered)}
        with ThreadPoolExecutor(self.options.jobs) as threads:
            locks = dict(zip(owners, threads.map(one, owners.values()), strict=True))
        found = {e: locks[e.name if e.exists else e.lock_name] for e in ordered}
        self._found |= {e: lock for e, lock in found.items() if isinstance(lock, Lock)}
        return {
            e: Locked(e, lock, self.locks.root) if isinstance(lock, Lock) else lock
            for e, lock in found.items()
        }

    @contextmanager
    def execute(
        self, steps: Mapping[Step, Reuse], *more: Part, jobs: int | None = None
    ) -> Iterator[Outcomes]:
        """The outcomes of these steps, what they need, and `more`. Some end with the block."""
        parts = [*more, *(part for step in steps for part in step.needs.values())]
        wanted = dict.fromkeys(part.source for part in parts if isinstance(part.source, Supply))
        with scratch(self.options.artifacts_folder / ".scratch") as work:
            with Progress() as progress:
                # First, so that a fault in the user's files is found before anything is built.
                supplied = _supplied(wanted, work, self.published, progress)
                outcomes = self._execute(steps, supplied, work, progress, jobs or self.options.jobs)
            yield outcomes

    def _execute(
        self,
        steps: Mapping[Step, Reuse],
        supplied: Outcomes,
        work: Path,
        progress: Progress,
        jobs: int,
    ) -> Outcomes:
        running = any(reuse is not Reuse.LAST for reuse in steps.values())
        environments = self.lock(
            (step.environment for step in steps),
            progress,
            make=lambda environment: running and not self.gpus.lack(environment),
        )
        store = FolderStore(self.options.artifacts_folder)
        engine = Engine(store, environments, self.matrix.known, progress, work, self.gpus)
        if not running:
            return execute(steps, supplied, engine)
        locked = {e: found for e, found in environments.items() if isinstance(found, Locked)}
        own = {e: found for e, found in locked.items() if e.exists or not self.cluster}
        with ExitStack() as stack:
            pool = stack.enter_context(
                Pool(self.runtimes, own, self.options.gpus, jobs, work, progress)
            )
            if not self.cluster:
                return execute(steps, supplied, replace(engine, pool=pool))
            from crossload.execution.dask.pool import ClusterPool, new_run

            bucket, options = self.bucket or open_bucket(str(work)), self.options
            run = new_run(bucket, options.runtime, options.registry, options.gpus.share)
            theirs = {e: found for e, found in locked.items() if e not in own}
            spread = ClusterPool(self.cluster, run, pool, theirs, work, progress)
            return execute(steps, supplied, replace(engine, pool=stack.enter_context(spread)))

    def rerun(self) -> list[str]:
        """The command that runs one cell again, but for the cell's id."""
        return ["crossload", "run", *self.flags(), "--fresh", "--cell"]

    def flags(self) -> list[str]:
        """Those with which another command finds the same project."""
        command, options = list[str](), self.options
        if options.file != Options.file:
            command += ["-f", str(options.file)]
        if options.artifacts:
            command += ["--artifacts", str(options.artifacts)]
        if self.runtimes.name != "auto":
            command += ["--runtime", self.runtimes.name]
        if options.store:
            command += ["--store", options.store]
        if self.gpus.chosen:
            command += ["--gpus", ",".join(self.gpus.chosen)]
        return command


def _cluster(options: Options) -> "tuple[Cluster | None, Gpus]":
    if not options.scheduler:
        return None, options.gpus
    if not find_spec("distributed"):
        raise UsageError("--scheduler needs Dask. Install crossload[dask].")
    from crossload.execution.dask.client import Cluster, ClusterGpus

    cluster, own = Cluster(options.scheduler), options.gpus
    return cluster, ClusterGpus(own.chosen, own.required, own.share, cluster=cluster, own=own)


def _supplied(
    wanted: Collection[Supply], work: Path, published: Published | None, progress: Progress
) -> Outcomes:
    if not wanted:
        return {}
    from crossload.sources.supply import supply_all  # Slow to import.

    def fetched(one: Supply) -> Outcome:
        assert published
        assert one.record
        try:
            with progress.doing(f"fetch {one.case.name}/{one.record.format}/{one.record.writer}"):
                return Outcome(published.fetch(one.record))
        except UnreadableError as error:
            return Outcome(
                Fault(Verdict.WRITE_ERROR, f"the published artifact is damaged: {error}.")
            )

    own, stored = ([one for one in wanted if bool(one.record) is kind] for kind in (False, True))
    found = list(map(Outcome, supply_all(own, work, progress)))
    with ThreadPoolExecutor(4) as threads:
        return dict(zip([*own, *stored], [*found, *threads.map(fetched, stored)], strict=True))
