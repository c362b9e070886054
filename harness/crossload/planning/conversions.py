"""Plans a model's way through its conversions: which converter takes it, and under what name."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from crossload.catalogue.frameworks import CONVERTERS, converters
from crossload.core.matrix import Case, Conversion, Environment, Tolerance
from crossload.core.recipes import definitions
from crossload.core.steps import Action, Part, Step, with_own_model
from crossload.core.tolerances import AFTER_A_CONVERSION, at_least
from crossload.util.errors import UsageError
from crossload.util.hashing import hash_value
from crossload.util.names import as_name
from crossload.util.yaml_nodes import nearest

# It names a folder.
_LONGEST_FORMAT = 200


@dataclass(frozen=True)
class Converted:
    # As cell ids have it.
    format: str
    steps: tuple[Step, ...]
    tolerance: Tolerance

    def read_in(self, reader: Environment) -> Step:
        last = self.steps[-1]
        assert last.conversion
        address, needs = f"{last.address}/{reader.name}", _made_by(last)
        return Step(Action.READ, reader, last.case, last.conversion.to, address, needs)


def convert(
    case: Case, format_name: str, writer: Environment, given: Mapping[str, Part]
) -> Iterator[Converted]:
    """Each route from the model that is `given`. Those that start alike share their steps."""
    planned: dict[str, Step] = {}
    for route in case.routes:
        label, steps, tolerance = format_name, list[Step](), case.tolerance
        source, environment, needs = format_name, writer, given
        for conversion in route:
            environment = conversion.environment or environment
            if not steps:
                source, needs = with_own_model(case, environment, source, needs)
            label = _label(label, conversion)
            address = f"{case.name}/{label}/{writer.name}"
            if label not in planned:
                _check(case, conversion, source, environment)
                planned[label] = Step(
                    Action.CONVERT, environment, case, source, address, needs, conversion
                )
            elif planned[label].conversion is not conversion:
                raise UsageError(f"{conversion.place}: two conversions are both named {label}.")
            steps.append(planned[label])
            kept = {name: Part(steps[-1], name) for name in ("inputs", "outputs") if name in needs}
            source, needs = conversion.to, kept | _made_by(steps[-1])
            tolerance = conversion.tolerance or tolerance
        yield Converted(label, tuple(steps), at_least(tolerance, AFTER_A_CONVERSION))


def _made_by(step: Step) -> dict[str, Part]:
    return {folder: Part(step, folder) for folder in ("model", "feed")}


def _label(before: str, conversion: Conversion) -> str:
    label = f"{before}+{conversion.to}"
    label += f"@{conversion.environment.name}" if conversion.environment else ""
    for key, value in conversion.options.items():
        label += f",{key}={as_name(str(value).lower() if isinstance(value, bool) else str(value))}"
    if len(label) > _LONGEST_FORMAT:
        return f"{label[: _LONGEST_FORMAT - 9]}-{hash_value(label)[:8]}"
    return label


def _check(case: Case, conversion: Conversion, source: str, environment: Environment) -> None:
    def fail(message: str) -> None:
        raise UsageError(f"{conversion.place}: {message}")

    if not environment.runs:
        fail("with no writer to convert in, this step needs `in:`.")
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
