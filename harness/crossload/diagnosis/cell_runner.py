"""One cell of a project, and the means to try it again with something changed."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path

from crossload import config
from crossload.core.matrix import Environment, PublishedWriter, Writer
from crossload.core.results import Result
from crossload.core.steps import Cell, Outcomes, Step
from crossload.core.verdicts import Verdict
from crossload.diagnosis.trials import as_published
from crossload.environments.install import LockedEnvironment
from crossload.environments.lock import Lock
from crossload.execution.scheduler import Reuse
from crossload.judging.judge import Judge
from crossload.planning.plan import Selection, cells_of
from crossload.project.judged import execute_and_judge, with_needs
from crossload.project.options import ProjectOptions, RunOptions
from crossload.project.project import load_project
from crossload.project.run import steps_for
from crossload.project.step_runner import StepRunner
from crossload.util.errors import EnvError, UsageError
from crossload.util.progress import Progress


def locate(options: ProjectOptions, file: Path | None, cell_id: str) -> ProjectOptions:
    """With no -f, a case that matrix.yaml does not have is looked for among those of `check`."""
    case = cell_id.partition("/")[0]
    artifacts = options.artifacts or Path("artifacts")
    checked = artifacts / "checks" / case / "matrix.yaml"
    if file is None and checked.is_file():
        own = config.load(options.file).cases if options.file.is_file() else ()
        if case not in (other.name for other in own):
            return replace(options, file=checked, artifacts=artifacts)
    return replace(options, file=file or options.file)


class CellRunner:
    """Runs one cell, and variations of it: in another environment, or with other steps."""

    def __init__(self, options: ProjectOptions, run_options: RunOptions, cell_id: str) -> None:
        self.project = load_project(replace(options, selection=Selection(cell=[cell_id])))
        self._steps = StepRunner(self.project, run_options)
        if len(cells := self.project.selected) > 1:
            raise UsageError(
                f"{cell_id} matches {len(cells)} cells. Name one, such as {cells[0].id}."
            )
        self.cell = cells[0]
        self._locked: dict[Environment, LockedEnvironment | EnvError] = {}

    @contextmanager
    def outcomes(self, cells: Sequence[Cell], more: Sequence[Step] = ()) -> Iterator[Outcomes]:
        with self._judge(cells, more) as judge:
            yield judge.outcomes

    def results(self, cells: Sequence[Cell]) -> list[Result]:
        """No waiver counts here."""
        with self._judge(cells, ()) as judge:
            return list(map(judge.result, cells))

    def _judge(self, cells: Sequence[Cell], more: Sequence[Step]) -> AbstractContextManager[Judge]:
        reads = self._steps.options.reads
        runnable = [cell for cell in cells if not cell.case.skip]
        steps = steps_for(runnable, Reuse.ANYWHERE, reads) | dict.fromkeys(more, reads)
        return execute_and_judge(self._steps, runnable, with_needs(steps, Reuse.ANYWHERE))

    def result(self, cell: Cell) -> Result:
        return self.results([cell])[0]

    def lock(self, environment: Environment) -> Lock:
        return self._installable(environment).lock

    def between(self, writer: Writer, reader: Environment) -> Cell:
        """Plan the cell of the same case and format in these two."""
        case = replace(
            self.cell.case,
            writers=(writer,) if isinstance(writer, Environment) else (),
            stored_writers=(writer,) if isinstance(writer, PublishedWriter) else (),
            readers=(reader,),
            named_readers=frozenset([reader.name]),
        )
        wanted = self.cell.format, writer, reader
        return next(c for c in cells_of(case) if (c.format, c.writer, c.reader) == wanted)

    def where_it_works(self) -> Environment | None:
        """The writer, or if that cannot read this very file, the nearest reader that matches."""
        cell = self.cell
        is_other = cell.writer is not cell.reader
        if isinstance(cell.writer, Environment) and is_other and not cell.conversions:
            return cell.writer
        readers = cell.case.readers
        place = readers.index(cell.reader) if cell.reader in readers else 0
        for reader in sorted(readers, key=lambda other: abs(readers.index(other) - place)):
            if self.result(self.between(cell.writer, reader)).verdict is Verdict.MATCH:
                return reader
        if isinstance(cell.writer, PublishedWriter):
            return as_published(cell.writer.artifact, cell.reader)
        return None

    @contextmanager
    def temporary_environment(self, environment: Environment) -> Iterator[None]:
        """If it has to be built for this block, it is removed again. Its results are kept."""
        locked = self._installable(environment)
        runtime = self._steps.runtimes.of(environment)
        was_built = runtime.is_built(locked)
        try:
            yield
        finally:
            if not was_built:
                runtime.remove(locked)

    def _installable(self, environment: Environment) -> LockedEnvironment:
        if environment not in self._locked:
            with Progress() as progress:
                self._locked |= self._steps.lock([environment], progress)
        found = self._locked.get(environment) or EnvError(environment.unavailable)
        if isinstance(found, EnvError):
            raise found
        return found
