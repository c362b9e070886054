"""Keeps each case's results, so that a run looks up and judges only the cases that changed.

They hold while the case's stored files are untouched, and all else that they rest on is the same:
its settings, code, model, inputs, locks and waivers, the machine, and crossload itself.
"""

import pickle
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from io import BytesIO

import numpy as np

from crossload.catalogue.registry import plugins
from crossload.core.matrix import Case, Code, Environment
from crossload.core.outcomes import Bundle, Outcomes
from crossload.core.results import Result
from crossload.core.steps import Cell, Step, UserFiles
from crossload.execution.keys import processor
from crossload.execution.scheduler import Reuse
from crossload.execution.snapshot import snapshots
from crossload.execution.worker_client import host_variables
from crossload.execution.worker_source import PACKAGE
from crossload.project.counterexamples import may_have_counterexample
from crossload.project.jobs import hash_plan
from crossload.project.step_runner import StepRunner, users_files
from crossload.store.stamps import is_untouched, take_stamps
from crossload.util.hashing import hash_value
from crossload.util.memo import Memo
from crossload.util.packages import hash_package
from crossload.util.progress import Progress
from crossload.util.verbose import log


@dataclass(frozen=True)
class _Work:
    """What a run would do for one case."""

    case: Case
    cells: Sequence[Cell]
    steps: Mapping[Step, Reuse]

    @cached_property
    def files(self) -> list[UserFiles]:
        return users_files(self.steps, (cell.expected for cell in self.cells if not cell.skip))

    @cached_property
    def environments(self) -> list[Environment]:
        return list(dict.fromkeys(step.environment for step in self.steps))


class RememberedResults:
    """It must be made before the run looks at anything that a result rests on."""

    def __init__(
        self, runner: StepRunner, steps_of: Callable[[Sequence[Cell]], Mapping[Step, Reuse]]
    ) -> None:
        self._runner = runner
        self._steps_of = steps_of
        self._artifacts = runner.project.options.artifacts_folder
        self._started = time.time_ns()
        self.plan = hash_plan(runner.project)
        # The user's files of the cases that were recalled.
        self.supplied: Outcomes = {}

    def recall(self) -> list[Result]:
        """Give the results that still hold."""
        untouched = []
        for work in self._by_case(self._runner.project.selected):
            if content := self._memo(work).read():
                stamps, key, results = pickle.loads(content)
                if is_untouched(self._artifacts, work.case.name, stamps):
                    untouched.append((work, key, results))
        if not untouched:
            return []
        works = [work for work, *_ in untouched]
        self.supplied = supplied = self._runner.hash_files(f for work in works for f in work.files)
        with Progress() as progress:
            used = (environment for work in works for environment in work.environments)
            self._runner.lock(used, progress, may_make=lambda _: False)
        cells = {cell.id: cell for cell in self._runner.cells()}
        found: list[Result] = []
        for (work, key, results), now in zip(untouched, self._keys(works, supplied), strict=True):
            if key == now:
                log.debug("%s is as it was last judged", work.case.name)
                found += _Unpickler(results, cells).load()
        return found

    def remember(self, results: Sequence[Result], outcomes: Outcomes) -> None:
        """Only cases that were judged from the store alone. A step that runs changes its stamps."""
        by_cell = {result.cell: result for result in results}
        lasting = [
            work
            for work in self._by_case(by_cell)
            if all(_is_lasting(by_cell[cell], outcomes) for cell in work.cells)
            # A file outside the case's code is known only to the step's manifest.
            if not any(name.startswith("/") for s in work.steps for name in outcomes[s].imports)
        ]
        if not lasting:
            return
        keys = self._keys(lasting, outcomes)
        if hash_plan(self._runner.project) != self.plan:
            return
        for work, key in zip(lasting, keys, strict=True):
            if stamps := take_stamps(self._artifacts, work.case.name, self._started):
                _Pickler(own := BytesIO()).dump([by_cell[cell] for cell in work.cells])
                # The inner one is loaded only by the code that wrote it.
                self._memo(work).write(pickle.dumps((stamps, key, own.getvalue())))

    def _by_case(self, cells: Iterable[Cell]) -> list[_Work]:
        """Leaves out a case with a step that must run."""
        options = self._runner.project.options
        if options.publish or self._runner.options.scheduler:
            return []
        cases = defaultdict(list)
        for cell in cells:
            cases[cell.case].append(cell)
        works = (
            _Work(case, own, self._steps_of([cell for cell in own if not cell.skip]))
            for case, own in cases.items()
        )
        return [work for work in works if work.steps and Reuse.NONE not in work.steps.values()]

    def _memo(self, work: _Work) -> Memo:
        reuse = sorted(reuse.name for reuse in set(work.steps.values()))
        return Memo("results", [str(self._artifacts.resolve()), work.case.name, reuse])

    def _keys(self, works: Sequence[_Work], supplied: Outcomes) -> list[str]:
        runner = self._runner
        gpus, known = runner.options.gpus, runner.project.matrix.known
        locks = runner.current_locks()
        codes = [dict.fromkeys(step.code for step in work.steps) for work in works]
        whole = {code: s.whole for code, s in snapshots(set().union(*codes)).items()}
        common = [_hash_crossload(), runner.project.options.show_rows]

        @cache
        def describe(environment: Environment, may_run: bool) -> str:
            lock, lack = locks.get(environment), gpus.lack(environment)
            said: list[object] = [environment, lock and (lock.digest, lock.request), lack]
            if lock and may_run and not lack:
                said += [runner.runtimes.of(environment).identity(), processor(), host_variables()]
                said.append(environment.needs_gpu and gpus.identity)
            return hash_value(repr(said))

        def key(work: _Work, own_codes: Iterable[Code]) -> str:
            may_run = set(work.steps.values()) != {Reuse.LAST}
            given = (supplied[files].result for files in work.files)
            waivers = [(e, e.expired) for e in known if any(map(work.case.could_have, e.cells))]
            return hash_value(
                [
                    common,
                    repr([work.case, waivers]),
                    [cell.id for cell in work.cells],
                    [describe(environment, may_run) for environment in work.environments],
                    [whole[code] for code in own_codes],
                    [one.digest if isinstance(one, Bundle) else repr(one) for one in given],
                ]
            )

        return list(map(key, works, codes))


def _is_lasting(result: Result, outcomes: Outcomes) -> bool:
    """An error may be gone next time, and a counterexample is a file that the run must write."""
    has_run = bool(result.seconds) and not result.cached
    return not (has_run or result.verdict.is_error or may_have_counterexample(result, outcomes))


class _Pickler(pickle.Pickler):
    def persistent_id(self, value: object) -> str | None:
        return value.id if isinstance(value, Cell) else None


class _Unpickler(pickle.Unpickler):
    def __init__(self, content: bytes, cells: Mapping[str, Cell]) -> None:
        super().__init__(BytesIO(content))
        self._cells = cells

    def persistent_load(self, cell_id: str) -> Cell:
        return self._cells[cell_id]


def _hash_crossload() -> list[str]:
    of_plugins = {plugin.worker_package.partition(".")[0] for plugin in plugins().values()}
    packages = map(hash_package, ["crossload", PACKAGE, *sorted(of_plugins)])
    return [*packages, *plugins(), np.__version__, sys.version]
