"""Plans a compile cache's cells: a cold run, a warm one, and for each a run with no cache."""

from collections.abc import Mapping
from dataclasses import replace

from crossload.core.matrix import Case, Environment, Scenario
from crossload.core.scenarios import KINDS
from crossload.core.steps import CacheExpectation, CacheRule, Cell, Direction, FolderRef, Step
from crossload.core.tasks import CacheRun, Write
from crossload.core.tolerances import COMPILE_CACHE, at_least
from crossload.util.hashing import hash_value


class Scenarios:
    """The scenarios of one case. Runs that they have in common are planned once."""

    def __init__(self, case: Case, supplied: Mapping[str, FolderRef]) -> None:
        self._case = case
        self._supplied = supplied
        self._steps: dict[object, Step] = {}

    def cell(
        self, scenario: Scenario, writer: Environment, reader: Environment, direction: Direction
    ) -> Cell:
        case = self._case
        kind = KINDS[scenario.name]
        first, second = self._launches(scenario)
        given = self._plan_write(writer) if scenario.name == "loaded-weights" else self._supplied
        cold = self._plan_shared(writer, replace(first, cached=True), given)
        baseline = FolderRef(self._plan_shared(writer, first, given), "outputs")
        if given is not self._supplied:  # The model in memory also shows weights that were lost.
            baseline = replace(given["model"], folder="outputs")
        if second.code.recipe != case.code.recipe:
            given = {}

        # Where it runs, and what the cache holds, make no difference to the right numbers.
        plain = replace(second, change=second.change if kind.alters else "")
        plain = replace(plain, order=first.order)
        same = reader is writer and plain == first
        expected = (
            baseline if same else FolderRef(self._plan_shared(reader, plain, given), "outputs")
        )
        address = f"{case.name}/cache.{scenario.name}/{writer.name}/{reader.name}"
        needs = {**given, "cache": FolderRef(cold, "cache")}
        warm = self._step(reader, address, needs, replace(second, cached=True))
        lookup = kind.warm if reader is writer else CacheExpectation.EITHER
        return Cell(
            case,
            "cache",
            writer,
            reader,
            direction,
            expected,
            actual=FolderRef(warm, "outputs"),
            route=scenario.name,
            control=None,
            empty_folder_check=None,
            tolerance=at_least(case.tolerance, COMPILE_CACHE),
            cache=CacheRule(cold, baseline, lookup, kind.alters),
        )

    def _launches(self, scenario: Scenario) -> tuple[CacheRun, CacheRun]:
        """The cold run and the warm one, but for their cache."""
        code = self._case.code
        variables = tuple(scenario.variables.items())
        first = CacheRun(code)
        if scenario.name == "parameter-server":
            first = CacheRun(code, variables=variables, distributed=True)
        elif scenario.recipe and code.recipe and KINDS[scenario.name].both:
            both = replace(code, modules=(*code.modules, scenario.recipe))
            first = CacheRun(both, order=(code.recipe.stem, scenario.recipe.stem))
        second = replace(first, variables=variables)
        match scenario.name:
            case "other-model":
                return first, replace(second, code=replace(code, recipe=scenario.recipe))
            case "swapped-models":
                return first, replace(second, order=first.order[::-1])
            case "moved-cwd" | "new-weights" | "new-shape" | "truncated":
                return first, replace(second, change=scenario.name)
        return first, second

    def _plan_write(self, writer: Environment) -> Mapping[str, FolderRef]:
        if self._supplied:
            return self._supplied
        case = self._case
        format_name = self._case.formats[0]
        address = f"{case.name}/{format_name}/{writer.name}"
        write = Step(Write(), writer, case, format_name, address)
        write = self._steps.setdefault(address, write)
        return {folder: FolderRef(write, folder) for folder in ("model", "inputs")}

    def _plan_shared(
        self, environment: Environment, launch: CacheRun, needs: Mapping[str, FolderRef]
    ) -> Step:
        recipe = launch.code.recipe and launch.code.recipe.name
        role = "cold" if launch.cached else "uncached"
        detail = [launch.request, recipe, *needs]
        address = f"{self._case.name}/cache/{environment.name}/@{role}-{hash_value(detail)[:6]}"
        step = self._step(environment, address, needs, launch)
        return self._steps.setdefault((address, launch), step)

    def _step(
        self,
        environment: Environment,
        address: str,
        needs: Mapping[str, FolderRef],
        launch: CacheRun,
    ) -> Step:
        case = self._case
        return Step(launch, environment, case, case.formats[0], address, needs)
