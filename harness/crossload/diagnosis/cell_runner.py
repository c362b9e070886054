"""One cell of a project, and the means to try it again with something changed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from crossload import config
from crossload.core.matrix import Environment
from crossload.core.results import Result
from crossload.core.steps import Cell, Outcomes, Step, steps_of
from crossload.core.verdicts import Verdict
from crossload.diagnosis.trials import as_published
from crossload.environments.install import Locked
from crossload.environments.lock import Lock
from crossload.execution.scheduler import Reuse
from crossload.judging.judge import Judge
from crossload.planning.plan import Selection, cells_of
from crossload.project.options import Options
from crossload.project.project import Project
from crossload.project.run import steps_for
from crossload.util.errors import EnvError, UsageError
from crossload.util.progress import Progress


def locate(options: Options, file: Path | None, cell_id: str) -> Options:
    """With no -f, a case that matrix.yaml does not have is looked for among those of `check`."""
    case = cell_id.partition("/")[0]
    artifacts = options.artifacts or Path("artifacts")
    checked = artifacts / "checks" / case / "matrix.yaml"
    if file is None and checked.is_file():
        own = config.load(options.file).cases if options.file.is_file() else ()
        if case not in (other.name for other in own):
            return replace(options, file=checked, artifacts=artifacts)
    return replace(options, file=file or options.file)


class Lab:
    def __init__(self, options: Options, cell_id: str) -> None:
        self.project = Project(replace(options, selection=Selection(cell=[cell_id])))
        if len(cells := self.project.selected) > 1:
            raise UsageError(
                f"{cell_id} matches {len(cells)} cells. Name one, such as {cells[0].id}."
            )
        self.cell = cells[0]
        self._locked: dict[Environment, Locked | EnvError] = {}

    @contextmanager
    def outcomes(self, cells: Sequence[Cell], more: Sequence[Step] = ()) -> Iterator[Outcomes]:
        reads = self.project.options.reads
        runnable = [cell for cell in cells if not cell.case.skip]
        steps = steps_for(runnable, Reuse.ANYWHERE, reads) | dict.fromkeys(more, reads)
        for step in (pending := list(more)):
            pending += (needed := [s for s in steps_of(step.needs.values()) if s not in steps])
            steps |= dict.fromkeys(needed, Reuse.ANYWHERE)
        with self.project.execute(steps, *(cell.expected for cell in runnable)) as outcomes:
            yield outcomes

    def results(self, cells: Sequence[Cell]) -> list[Result]:
        """No waiver counts here."""
        with self.outcomes(cells) as outcomes:
            return list(map(Judge(outcomes, ()).result, cells))

    def result(self, cell: Cell) -> Result:
        return self.results([cell])[0]

    def lock(self, environment: Environment) -> Lock:
        return self._installable(environment).lock

    def between(self, writer: Environment, reader: Environment) -> Cell:
        """The same case and format in these two."""
        case = replace(
            self.cell.case,
            writers=(writer,) if writer.runs else (),
            stored_writers=(writer,) if writer.record else (),
            readers=(reader,),
            named_readers=frozenset([reader.name]),
        )
        wanted = self.cell.format, writer, reader
        return next(c for c in cells_of(case) if (c.format, c.writer, c.reader) == wanted)

    def where_it_works(self) -> Environment | None:
        """The writer, or if that cannot read this very file, the nearest reader that matches."""
        cell = self.cell
        if cell.writer.runs and cell.writer is not cell.reader and not cell.conversions:
            return cell.writer
        readers = cell.case.readers
        place = readers.index(cell.reader) if cell.reader in readers else 0
        for reader in sorted(readers, key=lambda other: abs(readers.index(other) - place)):
            if self.result(self.between(cell.writer, reader)).verdict is Verdict.MATCH:
                return reader
        return as_published(cell.writer.record, cell.reader) if cell.writer.record else None

    @contextmanager
    def passing(self, environment: Environment) -> Iterator[None]:
        """If it has to be built for this block, it is removed again. Its results are kept."""
        locked, runtime = self._installable(environment), self.project.runtimes.of(environment)
        was_built = runtime.is_built(locked)
        try:
            yield
        finally:
            if not was_built:
                runtime.remove(locked)

    def _installable(self, environment: Environment) -> Locked:
        if environment not in self._locked:
            with Progress() as progress:
                self._locked |= self.project.lock([environment], progress)
        found = self._locked.get(environment) or EnvError(environment.unavailable)
        if isinstance(found, EnvError):
            raise found
        return found
