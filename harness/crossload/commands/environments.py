"""`crossload lock` and `crossload build`, the stages that concern environments alone."""

import sys
from argparse import Namespace
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from crossload.commands.options import project_options, run_options
from crossload.core.matrix import Environment
from crossload.environments.install import LockedEnvironment
from crossload.execution.pool import ensure_built
from crossload.project.project import Project, load_project
from crossload.project.step_runner import StepRunner
from crossload.runtimes.base import Pushes
from crossload.util.errors import EnvError, Exit, UsageError
from crossload.util.printable import printable
from crossload.util.progress import Progress


def lock(arguments: Namespace) -> Exit:
    runner = StepRunner(_load_for_environments(arguments), run_options(arguments))
    with Progress() as progress:
        found = runner.lock((e for e in _environments(runner.project) if not e.exists), progress)
    return _account(found, "locked")


def build(arguments: Namespace) -> Exit:
    options = run_options(arguments)
    if arguments.push:
        if not options.registry or options.runtime == "local":
            raise UsageError("--push needs Docker, and --registry or CROSSLOAD_REGISTRY.")
        options = replace(options, runtime="docker")
    runner = StepRunner(_load_for_environments(arguments), options)
    with Progress() as progress:
        found = runner.lock(_environments(runner.project), progress)
        runtimes = {e: runner.runtimes.of(e) for e in found if not isinstance(found[e], EnvError)}

        def build_one(locked: LockedEnvironment | EnvError) -> LockedEnvironment | EnvError:
            if isinstance(locked, EnvError):
                return locked
            runtime = runtimes[locked.environment]
            try:
                ensure_built(runtime, locked, progress)
                if arguments.push and isinstance(runtime, Pushes):
                    with progress.doing(f"push {locked.environment.name}", slow=True):
                        runtime.push(locked)
            except EnvError as error:
                return error
            return locked

        with ThreadPoolExecutor(options.jobs) as threads:
            built = dict(zip(found, threads.map(build_one, found.values()), strict=True))
    return _account(built, "pushed" if arguments.push else "built")


def _load_for_environments(arguments: Namespace) -> Project:
    """With no selection every environment is meant, and no cell need be known."""
    options = project_options(arguments)
    selects = any(vars(options.selection).values())
    return load_project(options, with_stored_writers=selects, with_downloads=selects)


def _environments(project: Project) -> set[Environment]:
    """List the selected cells'. --writer, --converter or --reader alone means just those."""
    chosen = project.options.selection
    cells = project.runnable
    roles = [
        (chosen.writer, {cell.writer for cell in cells if isinstance(cell.writer, Environment)}),
        (chosen.converter, {step.environment for cell in cells for step in cell.conversions}),
        (chosen.reader, {cell.reader for cell in cells}),
    ]
    named = [environments for patterns, environments in roles if patterns]
    if len(named) == 1:
        return named[0]
    if not (chosen.case or chosen.cell or named):
        return set(project.matrix.environments)
    return {environment for _, environments in roles for environment in environments}


def _account(found: Mapping[Environment, LockedEnvironment | EnvError], verb: str) -> Exit:
    errors = {e.name: error for e, error in found.items() if isinstance(error, EnvError)}
    for name, error in errors.items():
        print(printable(f"{name}: {error}"), file=sys.stderr)
    print(f"{len(found) - len(errors)} of {len(found)} environments are {verb}.")
    return Exit.NO_ANSWER if errors else Exit.OK
