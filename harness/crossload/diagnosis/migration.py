"""Looks for a way to save a model again so that its reader gets it right.

The routes that need no new environment come first: another format, and then a repaired
file. After those comes a hop through the last release that reads the model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from crossload.catalogue.formats import FORMATS, siblings
from crossload.catalogue.interface import Migrate
from crossload.core.matrix import CUSTOM, Environment
from crossload.core.recipes import definitions
from crossload.core.results import Result
from crossload.core.steps import Cell, Step
from crossload.core.tasks import Resave
from crossload.core.verdicts import Verdict
from crossload.diagnosis.bisection import Bisection, NothingToSearch
from crossload.diagnosis.cell_runner import CellRunner
from crossload.planning.conversions import Converted

Route = Sequence[tuple[Environment, Resave]]


@dataclass
class Migration:
    runner: CellRunner
    # The cell's own result.
    failed: Result
    # For each route, its cell's.
    tried: list[Result] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def run(self) -> Result | None:
        """The first that matches the original's reference outputs."""
        runner = self.runner
        cell = runner.cell
        home = runner.where_it_works()
        if home and runner.result(runner.between(cell.writer, home)).verdict is not Verdict.MATCH:
            self.notes.append(
                f"{home.name} does not read it rightly, so it is not saved again there"
            )
            home = None
        if home is None:
            return self._first(self._repair_routes(None, []))
        targets = self._targets(home)
        serving = [n for n in targets if n in FORMATS and FORMATS[n].migrate is Migrate.SERVING]
        whole = [name for name in targets if name not in serving]
        others = self._in(home, [name for name in whole if name != cell.format])
        if found := self._first([*others, *self._repair_routes(home, targets)]):
            return found
        hop = self._hop()
        if hop and hop is not home:
            with runner.temporary_environment(hop):
                if found := self._first(self._in(hop, whole)):
                    return found
        return self._first(self._in(home, serving))

    def _first(self, routes: Sequence[Route]) -> Result | None:
        for route in routes:
            self.tried.append(self.runner.result(_cell(self.runner.cell, route)))
            if self.tried[-1].verdict is Verdict.MATCH:
                return self.tried[-1]
        return None

    def _in(self, environment: Environment, formats: Sequence[str]) -> list[Route]:
        return [[(environment, Resave(name))] for name in formats]

    def _targets(self, home: Environment) -> list[str]:
        """The formats that the model may go into, its own first."""
        case, own = self.runner.cell.case, self.runner.cell.format
        defined = definitions(case.code.recipe) if case.code.recipe else {}
        framework = FORMATS[own].framework if own in FORMATS else None
        frameworks = {framework} if framework else self.runner.lock(home).versions.keys()
        has_skeleton = "skeleton" in defined or (own in FORMATS and FORMATS[own].weights)
        fitting = [
            name
            for name, entry in FORMATS.items()
            if entry.saves and entry.framework in frameworks and entry.migrate is not Migrate.NEVER
            if has_skeleton or not entry.weights
        ]
        if framework is None:  # Such a format holds any object, as its plugin's others do.
            alike = (FORMATS[name] for name in siblings(own))
            fitting += [e.name for e in alike if e.saves and e.migrate is not Migrate.NEVER]
        again = own in fitting or (own == CUSTOM and "save" in defined)
        return list(dict.fromkeys([*([own] if again else []), *fitting]))

    def _repair_routes(self, home: Environment | None, targets: Sequence[str]) -> list[Route]:
        """The reader repairs it, once it is in a format that can be repaired."""
        cell = self.runner.cell
        routes: list[Route] = []
        for name, entry in FORMATS.items():
            if entry.repair is None:
                continue
            repair = cell.reader, Resave(entry.repair.to, tidy=True)
            if name == cell.format:
                routes.append([repair])
            elif home and name in targets:
                routes.append([(home, Resave(name)), repair])
        return routes

    def _hop(self) -> Environment | None:
        try:
            boundary = Bisection(self.runner, self.failed).run()
        except NothingToSearch as reason:
            self.notes.append(f"there is no release to hop through: {reason}")
            return None
        good = boundary.good
        if not good.pins or good.verdict is not Verdict.MATCH:
            self.notes.append(
                f"there is no release to hop through: {boundary.name} {boundary.versions[1]} is "
                "the first to fail, and none was found before it that reads the model"
            )
            return None
        return good.resolved.environment if good.resolved else None


def _cell(original: Cell, route: Route) -> Cell:
    """The reader is given the result, the original's inputs, and its reference to match."""
    read = original.actual.source
    assert isinstance(read, Step)
    model = Converted(original.case, original.writer, original.format, original.format, read.needs)
    for environment, resave in route:
        model = model.after(model.plan_step(environment, resave))
    actual = model.read_in(original.reader)
    return replace(original, route=model.route, actual=actual, conversions=model.steps)
