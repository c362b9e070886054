"""Keeps each case's results, so that a run looks up and judges only the cases that changed.

They hold while the case's stored files are untouched, and its key and crossload are the same.
"""

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from functools import cache

import numpy as np

from crossload.catalogue.registry import plugins
from crossload.core.outcomes import Bundle, Outcomes
from crossload.core.results import Result
from crossload.core.steps import Cell, Step
from crossload.core.verdicts import Verdict
from crossload.execution.scheduler import Reuse
from crossload.execution.worker_source import PACKAGE
from crossload.judging.waivers import waive
from crossload.project.case_keys import CaseWork, case_keys
from crossload.project.causes import known_changes
from crossload.project.counterexamples import may_have_counterexample
from crossload.project.jobs import hash_plan
from crossload.project.packed_results import Packed, pack, unpack
from crossload.project.step_runner import StepRunner
from crossload.store.stamps import is_untouched, take_stamps
from crossload.util.hashing import hash_value
from crossload.util.memo import Memo
from crossload.util.packages import hash_package
from crossload.util.progress import Progress
from crossload.util.verbose import log


class RememberedResults:
    """It must be made before the run looks at anything that a result rests on."""

    def __init__(
        self, runner: StepRunner, steps_of: Callable[[Sequence[Cell]], Mapping[Step, Reuse]]
    ) -> None:
        self._runner = runner
        self._steps_of = steps_of
        self._artifacts = runner.project.options.artifacts_folder.resolve()
        self._started = time.time_ns()
        self.plan = hash_plan(runner.project)
        # The user's files, as far as they were hashed to recall a case.
        self.supplied: Outcomes = {}

    def recall(self) -> list[Result]:
        """Give the results that still hold."""
        imports: dict[CaseWork, list[str]] = {}
        kept: dict[CaseWork, tuple[str, Packed]] = {}
        for work in self._by_case(self._runner.project.selected):
            if content := self._memo(work).recall():
                stamps, names, key, results = content
                if is_untouched(self._artifacts, work.case.name, stamps):
                    imports[work], kept[work] = names, (key, results)
        if not kept:
            return []
        self.supplied = self._runner.hash_files(files for work in kept for files in work.files)
        with Progress() as progress:
            used = (environment for work in kept for environment in work.environments)
            self._runner.lock(used, progress, may_make=lambda _: False)
        keys = case_keys(self._runner, imports, self.supplied)
        cells = {cell.id: cell for cell in self._runner.cells()}
        found: list[Result] = []
        for work, (key, results) in kept.items():
            if key == keys[work]:
                log.debug("%s is as it was last judged", work.case.name)
                found += unpack(results, cells)
        return [waive(result, self._runner.project.matrix.known) for result in found]

    def remember(self, results: Sequence[Result], outcomes: Outcomes) -> None:
        """Only cases that were judged from the store alone. A step that runs changes its stamps."""
        by_cell = {result.cell: result for result in results}
        imported = defaultdict[str, set[str]](set)
        for source, outcome in outcomes.items():
            imported[source.case.name].update(outcome.imports)
        imports = {
            work: sorted(imported[work.case.name])
            for work in self._by_case(by_cell)
            if all(_is_lasting(by_cell[cell], outcomes) for cell in work.cells)
            # Nothing shows that a file outside the case's code stayed the same during the run.
            if not any(name.startswith("/") for name in imported[work.case.name])
        }
        if not imports:
            return
        keys = case_keys(self._runner, imports, outcomes)
        if self._has_moved():
            return
        for work, names in imports.items():
            if stamps := take_stamps(self._artifacts, work.case.name, self._started):
                own = pack([by_cell[cell] for cell in work.cells])
                self._memo(work).remember([stamps, names, keys[work], own])

    def _has_moved(self) -> bool:
        """Whether the keys may be of other code, locks or waivers than the results are."""
        is_new_day = date.fromtimestamp(self._started / 1e9) != date.today()
        runner = self._runner
        return is_new_day or runner.has_relocked or hash_plan(runner.project) != self.plan

    def _by_case(self, cells: Iterable[Cell]) -> list[CaseWork]:
        """Leaves out a case that has a step to run, to publish or to send to a cluster."""
        if self._runner.project.options.publish or self._runner.options.scheduler:
            return []
        cases = defaultdict(list)
        for cell in cells:
            cases[cell.case].append(cell)
        works = (
            CaseWork(case, own, self._steps_of([cell for cell in own if not cell.skip]))
            for case, own in cases.items()
        )
        return [work for work in works if work.steps and Reuse.NONE not in work.steps.values()]

    def _memo(self, work: CaseWork) -> Memo:
        reuse = sorted(reuse.name for reuse in set(work.steps.values()))
        return Memo("results", [str(self._artifacts), work.case.name, reuse], _hash_crossload())


@cache
def _hash_crossload() -> str:
    of_plugins = {plugin.worker_package.partition(".")[0] for plugin in plugins().values()}
    packages = map(hash_package, ["crossload", PACKAGE, *sorted(of_plugins)])
    return hash_value([*packages, *plugins(), np.__version__, sys.version])


def _is_lasting(result: Result, outcomes: Outcomes) -> bool:
    """An error may be gone next time. A counterexample and a known cause rest on further steps."""
    has_run = bool(result.seconds) and not result.cached
    has_more = may_have_counterexample(result, outcomes) or (
        result.cause and any(known_changes(result))
    )
    return not (has_run or has_more or result.verdict.is_error or _was_unreadable(result, outcomes))


def _was_unreadable(result: Result, outcomes: Outcomes) -> bool:
    """Whether it may rest on a stored file that the host failed to read."""
    reads = (result.verdict, result.cell.actual), (result.control, result.cell.control)
    failed = (part for verdict, part in reads if part and verdict is Verdict.INFER_ERROR)
    has_outputs = any(isinstance(outcomes[part.source].result, Bundle) for part in failed)
    return has_outputs or (result.is_set_aside and not result.control)
