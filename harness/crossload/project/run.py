"""Takes a project's cells through their steps, to a report."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from crossload.core.matrix import Case, PublishedWriter
from crossload.core.outcomes import Bundle, Outcomes
from crossload.core.results import Report, Result
from crossload.core.sources import Download
from crossload.core.steps import Cell, Step, UserFiles
from crossload.core.tasks import CacheRun
from crossload.execution.scheduler import Reuse
from crossload.judging.scoping import add_scopes
from crossload.judging.set_aside import find_idle_suite
from crossload.judging.waivers import find_obsolete
from crossload.planning.omissions import find_unanswered, list_omissions
from crossload.project.causes import add_causes
from crossload.project.costs import add_costs
from crossload.project.counterexamples import add_counterexamples
from crossload.project.judged import execute_and_judge
from crossload.project.publishing import publish_artifacts, require_store
from crossload.project.remembered import RememberedResults
from crossload.project.step_runner import StepRunner
from crossload.sources.hubs import pinned_url


def run_cells(runner: StepRunner, support: Reuse, reads: Reuse) -> Report:
    """Recall the results of the cases that did not change, judge the rest, and report both.

    `reads` says which stored reads will do, and `support` the same for what comes before them.
    """
    project = runner.project
    cells = project.runnable
    require_store(project)
    remembered = RememberedResults(runner, partial(steps_for, support=support, reads=reads))
    recalled = remembered.recall()
    judged, outcomes = _judge(runner, {result.cell.case for result in recalled}, support, reads)
    remembered.remember(judged, outcomes)
    found = {result.cell.id: result for result in (*recalled, *judged)}
    results = add_costs(runner, [found[cell.id] for cell in project.selected])
    report = make_report(runner, results, remembered.plan)
    locks = runner.current_locks()
    versions: dict[str, Mapping[str, str | None]] = {e.name: locks[e].versions for e in locks}
    for cell in cells:
        if isinstance(cell.writer, PublishedWriter):
            versions[cell.writer.name] = cell.writer.artifact.versions
    digests = {environment.name: lock.digest for environment, lock in locks.items()}
    report = replace(report, notes=[*report.notes, *_hub_commits(cells)])
    models = _movable_models(remembered.supplied) | _movable_models(outcomes)
    return replace(report, versions=versions, locks=digests, models=models)


def _judge(
    runner: StepRunner, spared: Collection[Case], support: Reuse, reads: Reuse
) -> tuple[list[Result], Outcomes]:
    project = runner.project
    cells = [cell for cell in project.runnable if cell.case not in spared]
    steps = steps_for(cells, support, reads)
    with execute_and_judge(runner, cells, steps, project.matrix.known) as judge:
        outcomes = judge.outcomes
        results = [judge.result(cell) for cell in runner.cells() if cell.case not in spared]
        if project.options.publish:
            publish_artifacts(runner, cells, outcomes)
    # A stage that may not run both sides shows only what an earlier search has found.
    results = add_counterexamples(runner, results, outcomes, _of_the_writer(support, reads))
    results = add_scopes(results, outcomes, runner.current_locks())
    return add_causes(runner, results, outcomes, reads), outcomes


def make_report(runner: StepRunner, results: Sequence[Result], plan_hash: str) -> Report:
    project = runner.project
    unanswered = find_unanswered(project.planned, project.selected, project.options.selection)
    return Report(
        results,
        find_obsolete(project.matrix, project.planned, results),
        runner.rerun(),
        runner.flags(),
        plan=plan_hash,
        notes=list(list_omissions(project.planned, project.selected)),
        unanswered=unanswered or find_idle_suite(results),
    )


def _hub_commits(cells: Sequence[Cell]) -> Iterator[str]:
    for case in dict.fromkeys(cell.case for cell in cells):
        origin = case.source and case.source.origin
        if isinstance(origin, Download) and (pinned := pinned_url(origin.url)):
            yield f"The model of {case.name} is {pinned}."


def _movable_models(outcomes: Outcomes) -> dict[str, str]:
    """Hash the models that neither the matrix nor the checkout pins."""
    found = {}
    for source, outcome in outcomes.items():
        if isinstance(source, UserFiles) and source.model and isinstance(outcome.result, Bundle):
            origin = source.case.source and source.case.source.origin
            if isinstance(origin, Download) and not origin.digest:
                found[source.case.name] = outcome.result.digest
    return found


def steps_for(cells: Sequence[Cell], support: Reuse, reads: Reuse) -> dict[Step, Reuse]:
    before = _of_the_writer(support, reads)
    steps = write_steps(cells, support, before) | convert_steps(cells, before)
    return steps | {step: reads for cell in cells for step in cell.read}


def _of_the_writer(support: Reuse, reads: Reuse) -> Reuse:
    return support if support is Reuse.LAST else reads


def write_steps(cells: Iterable[Cell], reuse: Reuse, compiled: Reuse) -> dict[Step, Reuse]:
    """A compile cache holds code for the machine that made it, so it has a rule of its own."""
    steps = (step for cell in cells for step in cell.written)
    return {step: compiled if isinstance(step.task, CacheRun) else reuse for step in steps}


def convert_steps(cells: Iterable[Cell], reuse: Reuse) -> dict[Step, Reuse]:
    return {step: reuse for cell in cells for step in cell.conversions}
