"""The `cases:` and `defaults:` sections."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from crossload.catalogue.formats import FORMATS, OPTIONS
from crossload.config import sources, suites
from crossload.config.conversions import read_routes
from crossload.config.environments import select
from crossload.config.inputs import read_inputs
from crossload.config.scenarios import read_scenarios
from crossload.config.services import with_service
from crossload.config.tolerances import read_tolerance
from crossload.core.findings import METRICS
from crossload.core.matrix import CUSTOM, MAX_CELLS, Case, Code, Environment, Tolerance
from crossload.core.recipes import definitions
from crossload.core.sources import Source
from crossload.core.verdicts import Verdict
from crossload.util.names import checked_name, distinct_names
from crossload.util.yaml_nodes import Node

# These are for a case with `model:` alone.
_MODEL_KEYS = (
    "format",
    "inputs",
    "expected",
    "reference",
    "outputs",
    "cast",
    "call",
    "serve",
    "labels",
    "metric",
    "probe",
    *OPTIONS,
)
_KEYS = (
    *("recipe", "model", "code", "files", "formats", "writers", "readers", "rollback"),
    *("convert", "tolerance", "timeout", "seed", "skip", "error", "tf32", "cache", *_MODEL_KEYS),
    *suites.KEYS,
)


def read_cases(
    section: Node, defaults: Node | None, environments: Sequence[Environment]
) -> tuple[Case, ...]:
    inherited = defaults.keys(_KEYS) if defaults else {}
    if not section.pairs():
        section.fail("`cases` is empty.")
    found = dict[str, Case]()
    cells = 0
    for key, node in section.pairs():
        for case in _cases(key, node, inherited, environments):
            if found.setdefault(case.name, case) is not case:
                key.fail(f"two cases are named {case.name}.")
            if (cells := cells + case.most_cells) > MAX_CELLS:
                key.fail(f"by this case there are {cells:,} cells; the limit is {MAX_CELLS:,}.")
    return tuple(found.values())


def _cases(
    key: Node, node: Node, inherited: dict[str, Node], environments: Sequence[Environment]
) -> Iterator[Case]:
    """One, or one for each file that `model:` matches."""
    own = node.keys(_KEYS)
    settings = inherited | own
    shared = "tolerance" not in own
    if "suite" in own or ("suite" in settings and not own.keys() & {"recipe", "model"}):
        for name in own.keys() & {*suites.OTHER_SOURCES, *_MODEL_KEYS}:
            own[name].fail(f"a suite makes its own models, so `{name}` cannot apply.")
        node.require(settings, "writers", "readers")
        settings = {k: value for k, value in settings.items() if k not in suites.OTHER_SOURCES}
        yield suites.with_suite(_case(key, settings, environments, shared), settings)
        return
    for name in own.keys() & suites.KEYS:
        own[name].fail(f"`{name}` is for a case with `suite:`.")
    if "cache" in settings and "writers" in settings:
        settings.setdefault("readers", settings["writers"])
    if "model" not in settings:
        if misplaced := [own[name] for name in _MODEL_KEYS if name in own]:
            hint = " Did you mean `formats`?" if misplaced[0].label == "format" else ""
            misplaced[0].fail(f"`{misplaced[0].label}` is for a case with `model:`.{hint}")
        listed = settings["writers"].each() if "writers" in settings else []
        # What was published in a built-in format can be read with no recipe.
        if "recipe" not in settings and not (listed and all(item.is_mapping for item in listed)):
            node.fail(f"`{node.label}` needs `recipe:` or `model:`, or else `suite:`.")
        node.require(settings, "writers", "readers")
        yield replace(_case(key, settings, environments, shared), formats=_formats(settings))
        return
    node.require(settings, "readers")
    if not _has_reference(settings):
        if "expected" in settings or "writers" in own:
            node.fail("with `reference: false`, a case has no `writers` or `expected`.")
        settings.pop("writers", None)
    elif "writers" not in settings and "expected" not in settings:
        node.fail(
            f"`{node.label}` needs `writers:`, where it is known to be right, or `expected:`."
        )
    if "formats" in own:
        if len(own["formats"].each()) != 1:
            own["formats"].fail("a model is in one format.")
        settings["format"] = own["formats"].each()[0]
    if (matches := sources.expand(settings["model"], _is_recognised(settings))) is None:
        case = _case(key, settings, environments, shared)
        source = sources.read_source(settings["model"], must_exist=not case.skip)
        yield _with_model(case, source, settings)
        return
    names = distinct_names([f"{checked_name(key)}-{own_name}" for own_name, _, _ in matches.models])
    for case_name, (_, name, path) in zip(names, matches.models, strict=True):
        named = {k: replace(value, name=name) for k, value in settings.items()}
        case = _case(key, named, environments, shared)
        case = replace(case, name=case_name, passed_over=tuple(matches.passed_over))
        yield _with_model(case, Source(path, settings["model"].location), named)


def _is_recognised(settings: dict[str, Node]) -> bool:
    """Whether a model's content must tell its format. A recipe for each model may load any."""
    if "format" in settings or "serve" in settings:
        return False
    if not (recipe := settings.get("recipe")):
        return True
    return "{name}" not in recipe.text() and "load" not in definitions(sources.read_recipe(recipe))


def _case(
    key: Node, settings: dict[str, Node], environments: Sequence[Environment], shared: bool
) -> Case:
    def each(name: str) -> list[Node]:
        return settings[name].each() if name in settings else []

    timeout = settings["timeout"].number() if "timeout" in settings else 300.0
    if not 0 < timeout <= 1e6:
        settings["timeout"].fail("`timeout` must be above 0 and at most 1000000 seconds.")
    tolerance = settings.get("tolerance")
    return Case(
        name=checked_name(key),
        code=Code(
            root=key.file.parent,
            recipe=sources.read_recipe(settings["recipe"]) if "recipe" in settings else None,
            modules=tuple(item.path() for item in each("code")),
            files=tuple(item.path() for item in each("files")),
        ),
        formats=(),
        writers=select(settings["writers"], environments) if "writers" in settings else (),
        readers=select(settings["readers"], environments),
        named_readers=tuple(item.text() for item in each("readers")),
        rollback=settings["rollback"].boolean() if "rollback" in settings else False,
        tolerance=read_tolerance(tolerance, shared) if tolerance else Tolerance(),
        timeout=timeout,
        seed=settings["seed"].integer(0, 2**31 - 1) if "seed" in settings else 0,
        location=key.location,
        routes=read_routes(settings["convert"], environments) if "convert" in settings else (),
        skip=next((settings[name].text() for name in ("error", "skip") if name in settings), None),
        skip_verdict=Verdict.WRITE_ERROR if "error" in settings else Verdict.SKIPPED,
        stored=tuple(
            text for item in each("writers") if item.is_mapping for text in _read_stored(item)
        ),
        tf32=settings["tf32"].boolean() if "tf32" in settings else False,
        scenarios=read_scenarios(settings["cache"], settings) if "cache" in settings else (),
    )


def _read_stored(node: Node) -> Iterator[str]:
    settings = node.keys(["stored"])
    node.require(settings, "stored")
    for item in settings["stored"].each() or [settings["stored"]]:
        try:
            SpecifierSet("" if item.text() == "*" else item.text())
        except InvalidSpecifier:
            item.fail(f'`stored` takes "*" or a range such as ">=1,<2", not `{item.text()}`.')
        yield item.text()


def _has_reference(settings: dict[str, Node]) -> bool:
    return "reference" not in settings or settings["reference"].boolean()


def _formats(settings: dict[str, Node]) -> tuple[str, ...]:
    items = settings["formats"].each() if "formats" in settings else []
    for item in items:
        if item.choice([*FORMATS, CUSTOM], "format") != CUSTOM and not FORMATS[item.text()].saves:
            item.fail(f"crossload reads {item.text()}, as a case's `model:`, and cannot save it.")
    return tuple(dict.fromkeys(item.text() for item in items)) or (CUSTOM,)


def _with_model(case: Case, source: Source, settings: dict[str, Node]) -> Case:
    """Its format stays open, unless it is named or the recipe does the loading."""
    formats: tuple[str, ...] = ()
    if "format" in settings:
        formats = (settings["format"].choice([*FORMATS, CUSTOM], "format"),)
    elif case.code.recipe and "load" in definitions(case.code.recipe):
        formats = (CUSTOM,)
    if "serve" in settings:
        case = with_service(case, settings)
        formats = (CUSTOM,)
    elif "call" in settings and case.code.recipe and "infer" in definitions(case.code.recipe):
        settings["call"].fail("the recipe's infer() calls the model, so `call` would be ignored.")
    if formats == (CUSTOM,):
        source = sources.as_own_file(source)
    for key in settings.keys() & {"labels", "probe"} if "serve" in settings else ():
        settings[key].fail(
            f"with `serve`, your function reads the inputs, so `{key}` cannot apply."
        )
    if "labels" in settings and "inputs" not in settings:
        settings["labels"].fail("`labels` names a column of the `inputs`, and there are none.")
    if "metric" in settings and "labels" not in settings:
        settings["metric"].fail("`metric` needs `labels`: the column with the true values.")
    expected = settings.get("expected")
    return replace(
        case,
        source=source,
        formats=formats,
        inputs=read_inputs(settings["inputs"]) if "inputs" in settings and not case.skip else {},
        # It may be about to be recorded.
        expected=sources.read_source(expected, must_exist=False) if expected else None,
        options=read_model_options(settings),
        metric=settings["metric"].choice(METRICS, "metric") if "metric" in settings else None,
        has_reference=_has_reference(settings),
    )


def read_model_options(settings: dict[str, Node]) -> dict[str, str | int | list[str]]:
    """Read the keys that say how to find, load and call a model."""
    options: dict[str, str | int | list[str]] = {}
    for key, node in settings.items():
        kind = OPTIONS[key].kind if key in OPTIONS else None
        if key in ("outputs", "call") or kind == "list":
            options[key] = [item.text() for item in node.each()]
        elif key in ("serve", "labels") or kind == "text":
            options[key] = node.text()
        elif kind == "number":
            options[key] = node.integer(0, 10**9)
        elif key in ("cast", "probe") or kind == "boolean":
            options[key] = node.boolean()
    return options
