"""A matrix with its plan, its locks and its folders: what every stage starts from."""

import os
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from crossload import config, runtimes
from crossload.environments.install import Locked
from crossload.environments.locks import Locks
from crossload.errors import EnvError
from crossload.execute import Engine, Reuse, execute
from crossload.folders import scratch
from crossload.matrix import Environment
from crossload.plan import Selection, plan, with_locked_directions
from crossload.pool import Pool
from crossload.progress import Progress
from crossload.steps import Cell, Outcome, Step
from crossload.store.folder import FolderStore


@dataclass(frozen=True)
class Options:
    file: Path = Path("matrix.yaml")
    artifacts: Path | None = None
    runtime: str = "auto"
    jobs: int = 1
    fresh: bool = False
    locked: bool = False
    upgrade: bool = False
    json: bool = False
    selection: Selection = field(default_factory=Selection)

    @property
    def artifacts_folder(self) -> Path:
        return (self.artifacts or self.file.parent / "artifacts").absolute()


class Project:
    def __init__(self, options: Options) -> None:
        self.options = options
        root = Path(os.path.abspath(options.file)).parent
        self.locks = Locks(root, frozen=options.locked, upgrade=options.upgrade)
        self.matrix = config.load(options.file, self.locks)
        self.planned = plan(self.matrix)
        self.selected = options.selection.apply(self.planned)
        self._runtime = options.runtime

    def cells(self) -> list[Cell]:
        """The selected cells, with what the locks add to their directions."""
        involved = {e for cell in self.selected for e in (cell.writer, cell.reader)}
        locks = {e: lock for e in involved if (lock := self.locks.current(e))}
        return with_locked_directions(self.selected, locks)

    def lock(
        self, environments: Iterable[Environment], progress: Progress, make: bool = True
    ) -> dict[Environment, Locked | EnvError]:
        def one(environment: Environment) -> Locked | EnvError:
            try:
                if not (lock := self.locks.current(environment)):
                    if not make:
                        raise EnvError("it has no current lock. Run `crossload lock`.")
                    self.locks.refuse_if_frozen(self.locks.path(environment.name))
                    with progress.doing(f"lock {environment.name}"):
                        lock = self.locks.make(environment)
            except EnvError as error:
                return error
            return Locked(environment, lock, self.locks.root)

        wanted = set(environments)
        ordered = [e for e in self.matrix.environments if e in wanted and not e.unavailable]
        with ThreadPoolExecutor(self.options.jobs) as threads:
            return dict(zip(ordered, threads.map(one, ordered), strict=True))

    def execute(self, steps: Mapping[Step, Reuse]) -> dict[Step, Outcome]:
        running = any(reuse is not Reuse.LAST for reuse in steps.values())
        folder, known = self.options.artifacts_folder, self.matrix.known
        with Progress() as progress, scratch(folder / ".scratch") as work:
            environments = self.lock((step.environment for step in steps), progress, make=running)
            store = FolderStore(folder)
            if not running:
                return execute(steps, Engine(store, environments, known, progress, work))
            runtime = runtimes.choose(self.options.runtime, progress.say)
            self._runtime = runtime.name
            locked = {e: found for e, found in environments.items() if isinstance(found, Locked)}
            with Pool(runtime, locked, self.options.jobs, work, progress) as pool:
                engine = Engine(
                    store, environments, known, progress, work, pool, runtime.identity()
                )
                return execute(steps, engine)

    def rerun(self) -> list[str]:
        """The command that runs one cell again, but for the cell's id."""
        command, options = ["crossload", "run"], self.options
        if options.file != Options.file:
            command += ["-f", str(options.file)]
        if options.artifacts:
            command += ["--artifacts", str(options.artifacts)]
        if self._runtime != "auto":
            command += ["--runtime", self._runtime]
        return [*command, "--fresh", "--cell"]
