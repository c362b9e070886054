"""Looks for a way to save a model again so that its reader gets it right.

The routes that need no new environment come first: another format, and then for Keras a tidied
file. After those comes a hop through the last release that reads the model.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from crossload.catalogue.frameworks import FORMATS
from crossload.core.matrix import CUSTOM, Environment
from crossload.core.recipes import definitions
from crossload.core.results import Result
from crossload.core.steps import Action, Cell, Part, Resave, Step
from crossload.core.verdicts import Verdict
from crossload.diagnosis.bisection import Bisection, NothingToSearch
from crossload.diagnosis.cell_runner import Lab

Route = Sequence[tuple[Environment, Resave]]
# They lose the model's classes, so they are the last resort.
_FOR_SERVING = ("saved-model", "torchscript")
# crossload can save these, but not from what loading any other format gives.
_FROM_SESSIONS = ("frozen-graph", "tf-checkpoint", "onnx", "relay", "huggingface")
_PICKLES = ("pickle", "joblib")


@dataclass
class Migration:
    lab: Lab
    # The cell's own result.
    failed: Result
    # For each route, its cell's.
    tried: list[Result] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def run(self) -> Result | None:
        """The first that matches the original's reference outputs."""
        reader, home = self.lab.cell.reader, self.lab.where_it_works()
        if (
            home
            and self.lab.result(self.lab.between(self.lab.cell.writer, home)).verdict
            is not Verdict.MATCH
        ):
            self.notes.append(
                f"{home.name} does not read it rightly, so it is not saved again there"
            )
            home = None
        targets = self._targets(home) if home else []
        whole = [
            name for name in targets if name not in _FOR_SERVING and name != self.lab.cell.format
        ]
        routes = [*(self._in(home, whole) if home else []), *self._tidied(home, reader)]
        if found := self._first(routes):
            return found
        if home and (hop := self._hop()) and hop is not home:
            with self.lab.passing(hop):
                if found := self._first(
                    self._in(hop, [n for n in targets if n not in _FOR_SERVING])
                ):
                    return found
        serving = [name for name in targets if name in _FOR_SERVING]
        return self._first(self._in(home, serving)) if home else None

    def _first(self, routes: Sequence[Route]) -> Result | None:
        for route in routes:
            self.tried.append(self.lab.result(_cell(self.lab.cell, route)))
            if self.tried[-1].verdict is Verdict.MATCH:
                return self.tried[-1]
        return None

    def _in(self, environment: Environment, formats: Sequence[str]) -> list[Route]:
        return [[(environment, Resave(name))] for name in formats]

    def _targets(self, home: Environment) -> list[str]:
        """The formats that the model may go into, its own first."""
        case, own = self.lab.cell.case, self.lab.cell.format
        defined = definitions(case.code.recipe) if case.code.recipe else {}
        framework = FORMATS[own].framework if own in FORMATS else None
        frameworks = {framework} if framework else self.lab.lock(home).versions.keys()
        has_skeleton = "skeleton" in defined or (own in FORMATS and FORMATS[own].weights)
        fitting = [
            name
            for name, entry in FORMATS.items()
            if entry.saves and entry.framework in frameworks and name not in _FROM_SESSIONS
            if has_skeleton or not entry.weights
        ]
        fitting += _PICKLES if own in _PICKLES else ()
        again = own in fitting or (own == CUSTOM and "save" in defined)
        return list(dict.fromkeys([*([own] if again else []), *fitting]))

    def _tidied(self, home: Environment | None, reader: Environment) -> Iterator[Route]:
        tidy, own = (reader, Resave("keras", tidy=True)), self.lab.cell.format
        if own == "keras-h5":
            yield [tidy]
        elif home and "keras-h5" in self._targets(home):
            yield [(home, Resave("keras-h5")), tidy]

    def _hop(self) -> Environment | None:
        try:
            boundary = Bisection(self.lab, self.failed).run()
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
        return good.place.environment if good.place else None


def _cell(original: Cell, route: Route) -> Cell:
    """The reader is given the result, the original's inputs, and its reference to match."""
    read = original.actual.source
    assert isinstance(read, Step)
    case, label, steps = original.case, original.format, list[Step]()
    source, needs = original.format, dict(read.needs)
    for environment, resave in route:
        label += f"+{resave.to}@{environment.name}" + ",tidy" * resave.tidy
        address = f"{case.name}/{label}/{original.writer.name}"
        model = {"model": needs["model"]}
        steps.append(Step(Action.CONVERT, environment, case, source, address, model, resave=resave))
        source, needs = resave.to, needs | {"model": Part(steps[-1], "model")}
    last = replace(read, format=source, address=f"{address}/{original.reader.name}", needs=needs)
    return replace(original, format=label, actual=Part(last, "outputs"), conversions=tuple(steps))
