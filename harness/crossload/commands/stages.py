"""The commands that work on a matrix's cells: `run`, and each of its stages alone."""

import os
import sys
from argparse import Namespace
from pathlib import Path

from crossload.commands.options import open_project, project_options, run_options
from crossload.core.matrix import Environment
from crossload.core.results import Report
from crossload.core.steps import steps_of
from crossload.execution.scheduler import Reuse
from crossload.judging.judge import Judge
from crossload.planning.omissions import list_omissions
from crossload.project import jobs, merging, perf
from crossload.project.golden import update_expected
from crossload.project.options import ProjectOptions
from crossload.project.publishing import publish_artifacts, require_store
from crossload.project.run import convert_steps, run_cells, write_steps
from crossload.project.step_runner import StepRunner
from crossload.reports import files, json, terminal
from crossload.util.errors import Exit, UsageError
from crossload.util.folders import write_text_atomically
from crossload.util.printable import printable


def run(arguments: Namespace) -> Exit:
    arguments.costs = arguments.perf is True  # It was given no file.
    timings = None if arguments.costs else arguments.perf
    return _run_matrix(arguments, Reuse.ANYWHERE, run_options(arguments).reads, timings)


def read(arguments: Namespace) -> Exit:
    # No writer's environment is needed, so a CI job builds only its own.
    return _run_matrix(arguments, Reuse.LAST, run_options(arguments).reads)


def _run_matrix(
    arguments: Namespace, support: Reuse, reads: Reuse, timings: Path | None = None
) -> Exit:
    options = project_options(arguments)
    files.forget(options.reports_folder)
    runner = _open(arguments)
    found = run_cells(runner, support, reads)
    if timings:
        write_text_atomically(timings, perf.as_csv(perf.measure(runner, found.results)))
    return write_reports(found, options)


def write_reports(found: Report, options: ProjectOptions) -> Exit:
    folder = options.reports_folder
    files.write(found, folder, meanwhile=lambda: terminal.show(found))
    usual = f"{options.artifacts or os.path.relpath(folder.parent)}/reports"
    print(f"Reports are in {options.reports or usual}.")
    return found.status


def report(arguments: Namespace) -> Exit:
    if not arguments.merged:
        return _run_matrix(arguments, Reuse.LAST, Reuse.LAST)
    options = project_options(arguments)
    reported = merging.read_jobs(arguments.merged)  # First: one may be where the report is to go.
    files.forget(options.reports_folder)
    return write_reports(merging.merge(_open(arguments), reported), options)


def plan(arguments: Namespace) -> Exit:
    runner = _open(arguments)
    cells = runner.cells()
    split = jobs.split(runner, arguments.split) if arguments.split else []
    for note in list_omissions(runner.project.planned, cells):
        print(printable(note), file=sys.stderr)
    for case in dict.fromkeys(cell.case for cell in cells):
        if case.model and case.model.passed_over:
            print(printable(f"{case.name} leaves out {case.model.left_out}."), file=sys.stderr)
    if arguments.json:
        more = {"plan": jobs.hash_plan(runner.project), **({"jobs": split} if split else {})}
        print(json.render_plan(cells, more), end="")
        return Exit.OK
    width = max((len(cell.id) for cell in cells), default=0)
    lines = (f"{cell.id:<{width}}  {cell.direction}" for cell in cells)
    print(*([str(job["command"]) for job in split] or lines), sep="\n")
    involved = {environment for cell in cells for environment in cell.environments}
    involved |= {step.environment for cell in cells for step in cell.conversions}
    print(f"{len(cells)} cells in {len(involved)} environments", file=sys.stderr)
    return Exit.OK


def write(arguments: Namespace) -> Exit:
    project = open_project(arguments, with_stored_writers=False)
    runner = StepRunner(project, run_options(arguments))
    require_store(project)
    if arguments.update_expected:
        return update_expected(runner)
    cells = [cell for cell in project.runnable if isinstance(cell.writer, Environment)]
    with runner.execute(write_steps(cells, Reuse.ANYWHERE, runner.options.reads)) as outcomes:
        judge = Judge(outcomes, project.matrix.known)
        faults = [result for cell in cells if (result := judge.artifact(cell))]
        if project.options.publish:
            publish_artifacts(runner, cells, outcomes)
    terminal.show_problems(Report(faults, [], runner.rerun()))
    artifacts = {cell.expected for cell in cells}
    sound = artifacts - {result.cell.expected for result in faults}
    print(f"{len(sound)} of {len(artifacts)} artifacts are written.")
    return Exit.NO_ANSWER if any(result.is_problem for result in faults) else Exit.OK


def convert(arguments: Namespace) -> Exit:
    runner = _open(arguments)
    cells = [cell for cell in runner.project.runnable if cell.conversions]
    if not cells:
        raise UsageError("No selected case has `convert:`, so there is nothing to convert.")
    steps = dict.fromkeys(steps_of(cell.expected for cell in cells), Reuse.LAST)
    with runner.execute(steps | convert_steps(cells, runner.options.reads)) as outcomes:
        judge = Judge(outcomes, runner.project.matrix.known)
        faults = [result for cell in cells if (result := judge.conversion(cell))]
    found = Report(faults, [], runner.rerun())
    terminal.show_problems(found)
    wanted = {cell.conversions[-1] for cell in cells}
    made = wanted - {result.cell.conversions[-1] for result in faults}
    print(f"{len(made)} of {len(wanted)} conversions are made.")
    return found.status if any(result.is_problem for result in faults) else Exit.OK


def _open(arguments: Namespace) -> StepRunner:
    return StepRunner(open_project(arguments), run_options(arguments))
