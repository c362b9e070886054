"""One cell of a project, and the means to try it again with something changed."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from crossload import config
from crossload.core.matrix import Environment, PublishedWriter, Writer
from crossload.core.steps import Cell
from crossload.core.verdicts import Verdict
from crossload.diagnosis.held_readers import load_readers
from crossload.diagnosis.trial_runner import TrialRunner, plan_between
from crossload.diagnosis.trials import ResolvedEnvironment, as_published
from crossload.diagnosis.upgrade_space import UpgradeSpace
from crossload.planning.plan import Selection
from crossload.project.options import ProjectOptions, RunOptions
from crossload.project.project import load_project
from crossload.project.suites import with_members
from crossload.util.errors import UsageError


def locate(options: ProjectOptions, file: Path | None, cell_id: str) -> ProjectOptions:
    """With no -f, a case that matrix.yaml does not have is looked for among those of `check`."""
    case = cell_id.partition("/")[0]
    artifacts = options.artifacts or Path("artifacts")
    checked = artifacts / "checks" / case / "matrix.yaml"
    if file is None and checked.is_file():
        own = config.load(options.file).cases if options.file.is_file() else ()
        if not any(other.answers_to(case) for other in own):
            return replace(options, file=checked, artifacts=artifacts)
    return replace(options, file=file or options.file)


class CellRunner(TrialRunner):
    """Runs one cell, and variations of it: in another environment, or with other steps.

    Its reader is one of the matrix's, or one in which `upgrade` saw a model break.
    """

    def __init__(self, options: ProjectOptions, run_options: RunOptions, cell_id: str) -> None:
        artifact, _, reader = cell_id.rpartition("/")
        pins = load_readers(options.artifacts_folder).get(reader)
        selection = Selection(cell=[f"{artifact}/*" if pins else cell_id])
        project = load_project(replace(options, selection=selection))
        super().__init__(with_members(project, run_options), run_options)
        cells = self.project.selected
        if pins:
            own = [cell for cell in cells if cell.reader.name == reader]
            cells = own or [self._in_held_reader(cells[0], reader, pins)]
        if len(cells) > 1:
            raise UsageError(
                f"{cell_id} matches {len(cells)} cells. Name one, such as {cells[0].id}."
            )
        self.cell = cells[0]

    def between(self, writer: Writer, reader: Environment) -> Cell:
        """Plan the cell of the same case and format in these two."""
        return plan_between(self.cell, writer, reader)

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

    def _in_held_reader(self, cell: Cell, name: str, pins: Mapping[str, Version]) -> Cell:
        writer = cell.environments[0]
        space = UpgradeSpace(self.project, ResolvedEnvironment(writer, self.lock(writer)))
        reader = replace(space.environment(pins, {}, pins, name), name=name)
        return plan_between(cell, cell.writer, reader)
