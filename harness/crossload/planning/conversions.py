"""Plans a model's way through its conversions: which converter takes it, and under what name."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NoReturn, Self

from crossload.catalogue.formats import CONVERTERS, converters
from crossload.core.matrix import Case, Conversion, Environment, Tolerance, Writer
from crossload.core.recipes import definitions
from crossload.core.steps import FolderRef, Step, with_own_model
from crossload.core.tasks import Convert, Read, Resave
from crossload.core.tolerances import AFTER_A_CONVERSION, at_least
from crossload.util.errors import UsageError
from crossload.util.hashing import hash_value
from crossload.util.names import as_name
from crossload.util.yaml_nodes import nearest

# It names a folder.
_MAX_FORMAT_LENGTH = 200


@dataclass(frozen=True)
class Converted:
    """A writer's model, as far along a route as its steps have taken it."""

    case: Case
    writer: Writer
    saved_format: str
    # The format that it is in by now, and its folders.
    format: str
    folders: Mapping[str, FolderRef]
    # As cell ids have it.
    route: str = ""
    steps: tuple[Step, ...] = ()

    def plan_step(self, environment: Environment, task: Convert | Resave) -> Step:
        needs = self.folders if isinstance(task, Convert) else {"model": self.folders["model"]}
        address = self._address(self._longer_route(environment, task))
        return Step(task, environment, self.case, self.format, address, needs)

    def after(self, step: Step) -> Self:
        """Take it through a step from `plan_step`."""
        task = step.task
        assert isinstance(task, Convert | Resave)
        made = ["model"]
        if isinstance(task, Convert):
            made += ["feed", *(name for name in ("inputs", "outputs") if name in self.folders)]
        return replace(
            self,
            format=task.to,
            folders={**self.folders, **{name: FolderRef(step, name) for name in made}},
            route=self._longer_route(step.environment, task),
            steps=(*self.steps, step),
        )

    def read_in(self, reader: Environment) -> FolderRef:
        names = ("model", "feed" if "feed" in self.folders else "inputs")
        needs = {name: self.folders[name] for name in names if name in self.folders}
        address = f"{self._address(self.route)}/{reader.name}"
        return FolderRef(Step(Read(), reader, self.case, self.format, address, needs), "outputs")

    def _address(self, route: str) -> str:
        return f"{self.case.name}/{self.saved_format}{route}/{self.writer.name}"

    def _longer_route(self, environment: Environment, task: Convert | Resave) -> str:
        route = f"{self.route}+{task.to}"
        if isinstance(task, Resave) and task.edit:
            return f"{route}@{environment.name},{hash_value(task.edit.request)[:8]}"
        if isinstance(task, Resave):
            return f"{route}@{environment.name}{',tidy' if task.tidy else ''}"
        if task.conversion.environment:
            route += f"@{environment.name}"
        for key, value in task.conversion.options.items():
            text = str(value).lower() if isinstance(value, bool) else str(value)
            route += f",{key}={as_name(text)}"
        room = _MAX_FORMAT_LENGTH - len(self.saved_format)
        if len(route) > room:
            return f"{route[: room - 9]}-{hash_value(self.saved_format + route)[:8]}"
        return route


def plan_routes(start: Converted) -> Iterator[tuple[Converted, Tolerance]]:
    """Plan each of its case's routes. Those that start alike share their steps."""
    case = start.case
    planned: dict[str, Step] = {}
    for route in case.routes:
        model = start
        environment = start.writer
        tolerance = case.tolerance
        for conversion in route:
            environment = conversion.environment or environment
            if not isinstance(environment, Environment):
                raise UsageError(
                    f"{conversion.location}: with no writer to convert in, this step needs `in:`."
                )
            if not model.steps:
                source, folders = with_own_model(case, environment, model.format, model.folders)
                model = replace(model, format=source, folders=folders)
            wanted = model.plan_step(environment, Convert(conversion))
            step = planned.setdefault(wanted.address, wanted)
            if step is wanted:
                _check(case, conversion, model.format)
            model = model.after(step)
            if step.task != wanted.task:
                name = model.saved_format + model.route
                raise UsageError(f"{conversion.location}: two conversions are both named {name}.")
            tolerance = conversion.tolerance or tolerance
        yield model, at_least(tolerance, AFTER_A_CONVERSION)


def _check(case: Case, conversion: Conversion, source: str) -> None:
    def fail(message: str) -> NoReturn:
        raise UsageError(f"{conversion.location}: {message}")

    if conversion.using:
        defined = definitions(case.code.recipe) if case.code.recipe else {}
        if not case.code.recipe:
            fail("`using` names a function of the case's `recipe:`, and it has none.")
        if defined and conversion.using not in defined:
            fail(f"the recipe has no {conversion.using}(). {nearest(conversion.using, defined)}")
        return
    if not (fitting := converters(source, conversion.to)):
        takes = (name for c in CONVERTERS.values() if c.to == conversion.to for name in c.sources)
        fail(
            f"crossload does not convert {source} to {conversion.to}, only "
            f"{', '.join(dict.fromkeys(takes))}.\nAdd a step between, or name your own function "
            "with `using`."
        )
    known = {key for converter in fitting.values() for key in converter.options}
    known |= {"flags"} if any(converter.flags for converter in fitting.values()) else set()
    for key in (*conversion.options, *(["flags"] if conversion.flags else [])):
        if key not in known:
            fail(f"`{key}` means nothing when converting {source} to {conversion.to}.")
