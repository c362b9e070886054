"""Takes a project's cells through their steps, to a report."""

from collections.abc import Iterable, Mapping, Sequence

from crossload.commands.jobs import hash_plan
from crossload.commands.project import Project
from crossload.commands.publishing import publish_artifacts, require_store
from crossload.execute import Reuse
from crossload.judge import Judge, obsolete
from crossload.results import Report
from crossload.steps import Cell, Step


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
    outdated = obsolete(project.matrix.known, project.planned, results)
    locks = project.current_locks()
    versions: dict[str, Mapping[str, str | None]] = {e.name: locks[e].versions for e in locks}
    versions |= {c.writer.name: c.writer.record.versions for c in cells if c.writer.record}
    digests = {e.name: lock.digest for e, lock in locks.items()}
    return Report(results, outdated, project.rerun(), project.flags(), versions, plan_hash, digests)


def steps_for(cells: Sequence[Cell], support: Reuse, reads: Reuse) -> dict[Step, Reuse]:
    before = support if support is Reuse.LAST else reads
    steps = writing(cells, support, before) | converting(cells, before)
    return steps | {step: reads for cell in cells for step in cell.read}


def writing(cells: Iterable[Cell], reuse: Reuse, compiled: Reuse) -> dict[Step, Reuse]:
    """A compile cache holds code for the machine that made it, so it has a rule of its own."""
    return {step: compiled if step.launch else reuse for cell in cells for step in cell.written}


def converting(cells: Iterable[Cell], reuse: Reuse) -> dict[Step, Reuse]:
    return {step: reuse for cell in cells for step in cell.conversions}
