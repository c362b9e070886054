"""Looks for a way to save a model again so that its reader gets it right.

The routes that need no new environment come first: an edit to the file, another format, and a
repair. After those comes a hop through the last release that reads the model, and last the
formats that lose its classes.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property

from crossload.catalogue.formats import FORMATS
from crossload.catalogue.interface import Export
from crossload.core.matrix import Environment
from crossload.core.results import Result
from crossload.core.sources import Model
from crossload.core.steps import Cell, FolderRef, UserFiles
from crossload.core.tasks import Resave
from crossload.core.verdicts import Verdict
from crossload.diagnosis import exporting, routes
from crossload.diagnosis.bisection import Bisection, Boundary, NothingToSearch
from crossload.diagnosis.cell_runner import CellRunner
from crossload.diagnosis.routes import Subject
from crossload.diagnosis.subject import (
    as_saved,
    examine_classes,
    examine_files,
    made_by,
    own_model,
)
from crossload.util.errors import EnvError

Route = Sequence[tuple[Environment, Resave]]


@dataclass
class Migration:
    runner: CellRunner
    # The cell's own result.
    failed: Result
    # For each route, its cell's.
    tried: list[Result] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # The one that gave the file, if one did.
    export: Export | None = None

    def run(self) -> Result | None:
        """The first that matches the original's reference outputs."""
        cell = self.runner.cell
        subject = examine_files(self.runner)
        edits = routes.list_edits(subject.files, self.failed.message)
        if found := self._first([(cell.reader, Resave(subject.format, edit=e))] for e in edits):
            return found
        if self.home is None:
            return self._first(self._repairs(subject, []))
        subject = examine_classes(self.runner, subject, self.home)
        targets = routes.list_formats(subject)
        if self._is_served:
            self.notes.append("the function that `serve` names loads it, so it keeps its format")
            return self._hop([name for name in targets if name == subject.format])
        # A recipe's file, in the format that it has already, would only be loaded in another way.
        others = [name for name in targets if name != subject.format]
        whole = [n for n in others if not (routes.is_for_serving(n) or n in subject.files.values())]
        return (
            self._first([*_in(self.home, whole), *self._repairs(subject, others)])
            or self._hop([name for name in targets if name == subject.format or name in whole])
            or self._first(_in(self.home, filter(routes.is_for_serving, others)))
            or self._export(self.home, subject)
        )

    @cached_property
    def home(self) -> Environment | None:
        """Where the model gives the right outputs."""
        runner = self.runner
        home = runner.where_it_works()
        if home is None:
            return None
        if runner.result(runner.between(runner.cell.writer, home)).verdict is Verdict.MATCH:
            return home
        self.notes.append(f"{home.name} does not read it rightly, so it is not saved again there")
        return None

    @cached_property
    def boundary(self) -> Boundary | None:
        """Where it stops matching, which is at the earliest break if there are several."""
        try:
            found = Bisection(self.runner, self.failed).run()
        except NothingToSearch as reason:
            self.notes.append(f"there is no release to hop through: {reason}")
            return None
        while found.earlier:
            found = found.earlier
        return found

    @property
    def _is_served(self) -> bool:
        return "serve" in self.runner.cell.case.options

    def _first(self, candidates: Iterable[Route]) -> Result | None:
        for route in candidates:
            self.tried.append(self.runner.result(self._plan(route)))
            if self.tried[-1].verdict is Verdict.MATCH:
                return self.tried[-1]
        return None

    def _repairs(self, subject: Subject, targets: Sequence[str]) -> Iterator[Route]:
        """The reader repairs it, once it is in a format that can be repaired."""
        for name, entry in FORMATS.items():
            if entry.repair is None or self._is_served:
                continue
            repair = self.runner.cell.reader, Resave(entry.repair.to, tidy=True)
            if name == subject.format:
                yield [repair]
            elif self.home and name in targets:
                yield [(self.home, Resave(name)), repair]

    def _hop(self, formats: Sequence[str]) -> Result | None:
        if not formats or not (boundary := self.boundary):
            return None
        good = boundary.good
        if not (good.pins and good.resolved and good.verdict is Verdict.MATCH):
            self.notes.append(
                f"there is no release to hop through: {boundary.name} {boundary.versions[1]} is "
                "the first to fail, and none between that and where it works reads the model"
            )
            return None
        with self.runner.temporary_environment(good.resolved.environment):
            return self._first(_in(good.resolved.environment, formats))

    def _export(self, home: Environment, subject: Subject) -> Result | None:
        for export in routes.list_exports(subject):
            try:
                cell = exporting.plan(self.runner, home, export)
                with ExitStack() as stack:
                    for environment in (cell.conversions[0].environment, cell.reader):
                        stack.enter_context(self.runner.temporary_environment(environment))
                    self.tried.append(exporting.verify(self.runner, cell))
            except EnvError as error:
                self.notes.append(f"what a conversion to {export.to} needs is not at hand: {error}")
                continue
            if self.tried[-1].verdict is Verdict.MATCH:
                self.export = export
                return self.tried[-1]
        return None

    def _plan(self, route: Route) -> Cell:
        """The reader is given the result, the original's inputs, and its reference to match."""
        original = self.runner.cell
        model = saved = as_saved(original)
        for environment, resave in route:
            model = model.after(model.plan_step(environment, resave))
        own = own_model(original)
        edit = route[-1][1].edit
        is_in_place = edit or (model.format == saved.format and model.format in FORMATS)
        if own and is_in_place and (folder := made_by(self.runner, model.steps[-1])):
            # It takes the place of the user's file, so that their own code loads it.
            beside = (folder / path.relative_to(own.path.parent) for path in own.beside)
            path = folder / (own.path.name if edit else FORMATS[model.format].file)
            made = Model(own.format, path, tuple(beside) if edit else (), own.bases)
            given = FolderRef(UserFiles(original.case, "model", model=made), "model")
            model = replace(model, folders={**model.folders, "model": given})
        actual = model.read_in(original.reader)
        return replace(original, route=model.route, actual=actual, conversions=model.steps)


def _in(environment: Environment, formats: Iterable[str]) -> list[Route]:
    return [[(environment, Resave(name))] for name in formats]
