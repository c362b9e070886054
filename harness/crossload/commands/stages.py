"""The commands that work on a matrix: `run`, and each of its stages alone."""

import os
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from crossload.core.matrix import Environment
from crossload.core.results import Report
from crossload.core.steps import steps_of
from crossload.environments.install import Locked
from crossload.execution.pool import ensure_built
from crossload.execution.scheduler import Reuse
from crossload.judging.judge import Judge
from crossload.planning.omissions import list_omissions
from crossload.planning.plan import Selection
from crossload.project import jobs, merging, perf
from crossload.project.golden import update_expected
from crossload.project.options import Options
from crossload.project.project import Project
from crossload.project.publishing import publish_artifacts, require_store
from crossload.project.run import converting, judged, writing
from crossload.reports import files as reports
from crossload.reports import json, terminal
from crossload.util.errors import EnvError, Exit, UsageError
from crossload.util.folders import write_whole
from crossload.util.printable import printable
from crossload.util.progress import Progress


def run(options: Options) -> Exit:
    return _check(options, support=Reuse.ANYWHERE, reads=options.reads)


def read(options: Options) -> Exit:
    # No writer's environment is needed, so a CI job builds only its own.
    return _check(options, support=Reuse.LAST, reads=options.reads)


def report(options: Options) -> Exit:
    if not options.merged:
        return _check(options, support=Reuse.LAST, reads=Reuse.LAST)
    reported = merging.read_jobs(options.merged)  # First: one may be where the report is to go.
    forget_reports(options)
    return publish(merging.merge(Project(options), reported), options)


def plan(options: Options) -> Exit:
    project = Project(options)
    cells, split = project.cells(), jobs.split(project, options.split) if options.split else []
    for note in list_omissions(project.planned, cells):
        print(printable(note), file=sys.stderr)
    for case in dict.fromkeys(cell.case for cell in cells):
        if case.model and case.model.passed_over:
            print(printable(f"{case.name} leaves out {case.model.left_out}."), file=sys.stderr)
    if options.json:
        more = {"plan": jobs.hash_plan(project), **({"jobs": split} if split else {})}
        print(json.render_plan(cells, more), end="")
        return Exit.OK
    width = max((len(cell.id) for cell in cells), default=0)
    lines = (f"{cell.id:<{width}}  {cell.direction}" for cell in cells)
    print(*([str(job["command"]) for job in split] or lines), sep="\n")
    converters = {step.environment for cell in cells for step in cell.conversions}
    count = len({*converters, *(e for c in cells for e in (c.writer, c.reader) if e.runs)})
    print(f"{len(cells)} cells in {count} environments", file=sys.stderr)
    return Exit.OK


def lock(options: Options) -> Exit:
    project = Project(_for_environments(options))
    with Progress() as progress:
        wanted = (e for e in _environments(project) if not e.exists)
        found = project.lock(wanted, progress)
    return _account(found, "locked")


def build(options: Options) -> Exit:
    if options.push and (not options.registry or options.runtime == "local"):
        raise UsageError("--push needs Docker, and --registry or CROSSLOAD_REGISTRY.")
    runtime = "docker" if options.push else options.runtime
    project = Project(_for_environments(replace(options, runtime=runtime)))
    with Progress() as progress:
        found = project.lock(_environments(project), progress)
        chosen = {
            e: project.runtimes.of(e) for e, lock in found.items() if isinstance(lock, Locked)
        }

        def one(locked: Locked | EnvError) -> Locked | EnvError:
            try:
                if isinstance(locked, Locked):
                    ensure_built(chosen[locked.environment], locked, progress)
                    if options.push and (push := getattr(chosen[locked.environment], "push", None)):
                        with progress.doing(f"push {locked.environment.name}", slow=True):
                            push(locked)
            except EnvError as error:
                return error
            return locked

        with ThreadPoolExecutor(options.jobs) as threads:
            built = dict(zip(found, threads.map(one, found.values()), strict=True))
    return _account(built, "pushed" if options.push else "built")


def write(options: Options) -> Exit:
    project = Project(replace(options, with_stored=False))
    require_store(project)
    if options.update_expected:
        return update_expected(project)
    cells = [cell for cell in project.runnable if cell.writer.runs]
    with project.execute(writing(cells, Reuse.ANYWHERE, options.reads)) as outcomes:
        judge = Judge(outcomes, project.matrix.known)
        faults = [result for cell in cells if (result := judge.artifact(cell))]
        if options.publish:
            publish_artifacts(project, cells, outcomes)
    terminal.show_problems(Report(faults, [], project.rerun()))
    artifacts = {cell.expected for cell in cells}
    sound = artifacts - {result.cell.expected for result in faults}
    print(f"{len(sound)} of {len(artifacts)} artifacts are written.")
    return Exit.NO_ANSWER if any(result.is_problem for result in faults) else Exit.OK


def convert(options: Options) -> Exit:
    project = Project(options)
    if not (cells := [cell for cell in project.runnable if cell.conversions]):
        raise UsageError("No selected case has `convert:`, so there is nothing to convert.")
    steps = dict.fromkeys(steps_of(cell.expected for cell in cells), Reuse.LAST)
    with project.execute(steps | converting(cells, options.reads)) as outcomes:
        judge = Judge(outcomes, project.matrix.known)
        faults = [result for cell in cells if (result := judge.conversion(cell))]
    terminal.show_problems(report := Report(faults, [], project.rerun()))
    wanted = {cell.conversions[-1] for cell in cells}
    made = wanted - {result.cell.conversions[-1] for result in faults}
    print(f"{len(made)} of {len(wanted)} conversions are made.")
    return report.status if any(result.is_problem for result in faults) else Exit.OK


def forget_reports(options: Options) -> None:
    reports.forget(options.reports_folder)


def _check(options: Options, support: Reuse, reads: Reuse) -> Exit:
    forget_reports(options)
    project = Project(options)
    found = judged(project, support, reads)
    if options.perf:
        write_whole(options.perf, perf.as_csv(perf.measure(project, found.results)))
    return publish(found, options)


def publish(found: Report, options: Options) -> Exit:
    folder = options.reports_folder
    reports.write(found, folder)
    terminal.show(found)
    usual = f"{options.artifacts or os.path.relpath(folder.parent)}/reports"
    print(f"Reports are in {options.reports or usual}.")
    return found.status


def _for_environments(options: Options) -> Options:
    """With no selection every environment is meant, and no cell need be known."""
    selects = options.selection != Selection()
    return replace(options, with_stored=selects, with_downloads=selects)


def _environments(project: Project) -> set[Environment]:
    """Those of the selected cells. --writer, --converter or --reader alone means just those."""
    chosen, cells = project.options.selection, project.runnable
    roles = [
        (chosen.writer, {cell.writer for cell in cells if cell.writer.runs}),
        (chosen.converter, {step.environment for cell in cells for step in cell.conversions}),
        (chosen.reader, {cell.reader for cell in cells}),
    ]
    if len(named := [environments for patterns, environments in roles if patterns]) == 1:
        return named[0]
    if not (chosen.case or chosen.cell or named):
        return set(project.matrix.environments)
    return {environment for _, environments in roles for environment in environments}


def _account(found: Mapping[Environment, Locked | EnvError], verb: str) -> Exit:
    errors = {e.name: error for e, error in found.items() if isinstance(error, EnvError)}
    for name, error in errors.items():
        print(printable(f"{name}: {error}"), file=sys.stderr)
    print(f"{len(found) - len(errors)} of {len(found)} environments are {verb}.")
    return Exit.NO_ANSWER if errors else Exit.OK
