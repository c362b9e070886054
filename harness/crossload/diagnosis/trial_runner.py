"""Runs a project's cells in environments that a command makes up."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace

from crossload.core.matrix import Environment, PublishedWriter, Writer
from crossload.core.outcomes import Outcomes
from crossload.core.results import Result
from crossload.core.steps import Cell, Step
from crossload.diagnosis.suspects import loaded_packages
from crossload.environments.install import LockedEnvironment
from crossload.environments.lock import Lock
from crossload.execution.scheduler import Reuse
from crossload.judging.judge import Judge
from crossload.judging.scoping import add_scopes
from crossload.planning.plan import cells_of
from crossload.project.causes import add_causes
from crossload.project.judged import execute_and_judge, with_needs
from crossload.project.options import RunOptions
from crossload.project.project import Project
from crossload.project.run import steps_for
from crossload.project.step_runner import StepRunner
from crossload.util.errors import EnvError
from crossload.util.folders import write_text_atomically
from crossload.util.progress import Progress


def plan_between(cell: Cell, writer: Writer, reader: Environment) -> Cell:
    """Plan the cell of the same case and format in these two."""
    case = replace(
        cell.case,
        writers=(writer,) if isinstance(writer, Environment) else (),
        stored_writers=(writer,) if isinstance(writer, PublishedWriter) else (),
        readers=(reader,),
        named_readers=(reader.name,),
    )
    wanted = cell.format, writer, reader
    return next(c for c in cells_of(case) if (c.format, c.writer, c.reader) == wanted)


class TrialRunner:
    """Locks, builds and removes environments, and judges cells in them. No waiver counts here."""

    def __init__(self, project: Project, run_options: RunOptions) -> None:
        self.project = project
        self._steps = StepRunner(project, run_options)
        self._locked: dict[Environment, LockedEnvironment | EnvError] = {}

    @contextmanager
    def outcomes(self, cells: Sequence[Cell], more: Sequence[Step] = ()) -> Iterator[Outcomes]:
        with self._judge(cells, more) as judge:
            yield judge.outcomes

    def results(self, cells: Sequence[Cell]) -> list[Result]:
        with self._judge(cells, ()) as judge:
            return list(map(judge.result, cells))

    def result(self, cell: Cell) -> Result:
        return self.results([cell])[0]

    def traced(self, cells: Sequence[Cell]) -> list[tuple[Result, set[str]]]:
        """Give each result with the packages that its model loads."""
        with self._judge(cells, ()) as judge:
            return [(judge.result(cell), loaded_packages(cell, judge.outcomes)) for cell in cells]

    def with_causes(self, results: Sequence[Result]) -> list[Result]:
        """Add the scopes and the causes to results that this runner has given."""
        steps = self._steps
        cells = [result.cell for result in results]
        stored = with_needs(steps_for(cells, Reuse.LAST, Reuse.LAST), Reuse.LAST)
        with steps.execute(stored) as outcomes:
            scoped = add_scopes(results, outcomes, steps.current_locks())
            return add_causes(steps, scoped, outcomes, steps.options.reads)

    def flags(self) -> list[str]:
        return self._steps.flags()

    def lock(self, environment: Environment) -> Lock:
        return self._installable(environment).lock

    @contextmanager
    def temporary_environment(self, environment: Environment) -> Iterator[None]:
        """If it has to be built for this block, it is removed again. Its results are kept."""
        locked = self._installable(environment)
        runtime = self._steps.runtimes.of(environment)
        # So that one which a killed run has left is not taken for the user's own.
        mark = self.project.options.artifacts_folder / "trials" / f"{locked.lock.digest[:16]}.built"
        is_ours = mark.exists() or not runtime.is_built(locked)
        if is_ours:
            write_text_atomically(mark, "")
        try:
            yield
        finally:
            if is_ours:
                runtime.remove(locked)
                mark.unlink(missing_ok=True)

    def _judge(self, cells: Sequence[Cell], more: Sequence[Step]) -> AbstractContextManager[Judge]:
        reads = self._steps.options.reads
        runnable = [cell for cell in cells if not cell.skip]
        steps = steps_for(runnable, Reuse.ANYWHERE, reads) | dict.fromkeys(more, reads)
        return execute_and_judge(self._steps, runnable, with_needs(steps, Reuse.ANYWHERE))

    def _installable(self, environment: Environment) -> LockedEnvironment:
        if environment not in self._locked:
            with Progress() as progress:
                self._locked |= self._steps.lock([environment], progress)
        found = self._locked.get(environment) or EnvError(environment.unavailable)
        if isinstance(found, EnvError):
            raise found
        return found
