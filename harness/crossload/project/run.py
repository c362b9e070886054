"""Takes a project's cells through their steps, to a report."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from crossload.core.results import Report, Result
from crossload.core.sources import Download
from crossload.core.steps import Bundle, Cell, Outcomes, Step, Supply
from crossload.execution.scheduler import Reuse
from crossload.judging.judge import Judge
from crossload.judging.scoping import add_scopes
from crossload.judging.waivers import find_obsolete
from crossload.planning.omissions import find_unanswered, list_omissions
from crossload.project.jobs import hash_plan
from crossload.project.project import Project
from crossload.project.publishing import publish_artifacts, require_store


def judged(project: Project, support: Reuse, reads: Reuse) -> Report:
    """`support` is for what comes before the readers."""
    require_store(project)
    cells, plan_hash = project.runnable, hash_plan(project)
    with project.execute(
        steps_for(cells, support, reads), *(c.expected for c in cells)
    ) as outcomes:
        results = list(map(Judge(outcomes, project.matrix.known).result, project.cells()))
        if project.options.publish:
            publish_artifacts(project, cells, outcomes)
    locks = project.current_locks()
    versions: dict[str, Mapping[str, str | None]] = {e.name: locks[e].versions for e in locks}
    versions |= {c.writer.name: c.writer.record.versions for c in cells if c.writer.record}
    digests = {e.name: lock.digest for e, lock in locks.items()}
    report = make_report(project, add_scopes(results, outcomes, locks), plan_hash)
    return replace(report, versions=versions, locks=digests, models=_movable_models(outcomes))


def make_report(project: Project, results: Sequence[Result], plan_hash: str) -> Report:
    planned, selected = project.planned, project.selected
    return Report(
        results,
        find_obsolete(project.matrix, planned, results),
        project.rerun(),
        project.flags(),
        plan=plan_hash,
        notes=list(list_omissions(planned, selected)),
        unanswered=find_unanswered(planned, selected, project.options.selection),
    )


def _movable_models(outcomes: Outcomes) -> dict[str, str]:
    """Those that neither the matrix nor the checkout pins."""
    found = {}
    for source, outcome in outcomes.items():
        if isinstance(source, Supply) and source.model and isinstance(outcome.result, Bundle):
            origin = source.case.source and source.case.source.origin
            if isinstance(origin, Download) and not origin.digest:
                found[source.case.name] = outcome.result.digest
    return found


def steps_for(cells: Sequence[Cell], support: Reuse, reads: Reuse) -> dict[Step, Reuse]:
    before = support if support is Reuse.LAST else reads
    steps = writing(cells, support, before) | converting(cells, before)
    return steps | {step: reads for cell in cells for step in cell.read}


def writing(cells: Iterable[Cell], reuse: Reuse, compiled: Reuse) -> dict[Step, Reuse]:
    """A compile cache holds code for the machine that made it, so it has a rule of its own."""
    return {step: compiled if step.launch else reuse for cell in cells for step in cell.written}


def converting(cells: Iterable[Cell], reuse: Reuse) -> dict[Step, Reuse]:
    return {step: reuse for cell in cells for step in cell.conversions}
