"""The `cases:` and `defaults:` sections."""

import sys
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from crossload.config.names import checked_name
from crossload.config.nodes import Node, nearest
from crossload.environments.catalogue import FORMATS, FRAMEWORKS
from crossload.matrix import CUSTOM, Case, Code, Environment, Tolerance

_KEYS = (
    "recipe",
    "code",
    "files",
    "formats",
    "writers",
    "readers",
    "rollback",
    "tolerance",
    "timeout",
    "seed",
)
_TAKEN = {*sys.stdlib_module_names, *(name for f in FRAMEWORKS.values() for name in f.modules)}


def read_cases(
    section: Node, defaults: Node | None, environments: Sequence[Environment]
) -> tuple[Case, ...]:
    inherited = defaults.keys(_KEYS) if defaults else {}
    if not section.pairs():
        section.fail("`cases` is empty.")
    cases = []
    for key, node in section.pairs():
        own = node.keys(_KEYS)
        settings = inherited | own
        node.require(settings, "recipe", "writers", "readers")
        cases.append(_case(key, settings, environments, "tolerance" not in own))
    return tuple(cases)


def _case(
    key: Node, settings: dict[str, Node], environments: Sequence[Environment], shared: bool
) -> Case:
    def each(name: str) -> list[Node]:
        return settings[name].each() if name in settings else []

    formats = [item.choice([*FORMATS, CUSTOM], "format") for item in each("formats")]
    timeout = settings["timeout"].number() if "timeout" in settings else 300.0
    if not 0 < timeout <= 1e6:
        settings["timeout"].fail("`timeout` must be above 0 and at most 1000000 seconds.")
    tolerance = settings.get("tolerance")
    return Case(
        name=checked_name(key),
        code=Code(
            root=key.file.parent,
            recipe=_recipe(settings["recipe"]),
            modules=tuple(item.path() for item in each("code")),
            files=tuple(item.path() for item in each("files")),
        ),
        formats=tuple(dict.fromkeys(formats)) or (CUSTOM,),
        writers=_select(settings["writers"], environments),
        readers=_select(settings["readers"], environments),
        named_readers=frozenset(item.text() for item in each("readers")),
        rollback=settings["rollback"].boolean() if "rollback" in settings else False,
        tolerance=_tolerance(tolerance, shared) if tolerance else Tolerance(),
        timeout=timeout,
        seed=settings["seed"].integer(0, 2**31 - 1) if "seed" in settings else 0,
        place=key.place,
    )


def _recipe(node: Node) -> Path:
    path = node.path()
    if path.suffix != ".py" or not path.is_file():
        node.fail(f"{node.text()} is not a .py file.")
    if path.stem in _TAKEN:
        node.fail(f"{path.name} would be taken for the module `{path.stem}`. Rename the recipe.")
    return path


def _select(node: Node, environments: Sequence[Environment]) -> tuple[Environment, ...]:
    if not node.each():
        node.fail(f"`{node.label}` is empty.")
    chosen: set[Environment] = set()
    for item in node.each():
        selector = item.text()
        matching = [
            e for e in environments if e.family == selector or fnmatchcase(e.name, selector)
        ]
        if not matching:
            names = dict.fromkeys(name for e in environments for name in (e.family, e.name) if name)
            item.fail(f"`{selector}` matches no environment. {nearest(selector, names)}")
        chosen.update(matching)
    return tuple(environment for environment in environments if environment in chosen)


def _tolerance(node: Node, shared: bool, nested: bool = False) -> Tolerance:
    settings = node.keys(["rtol", "atol"] if nested else ["rtol", "atol", "outputs"])
    outputs = settings["outputs"].pairs() if "outputs" in settings else []
    return Tolerance(
        rtol=settings["rtol"].number() if "rtol" in settings else None,
        atol=settings["atol"].number() if "atol" in settings else None,
        outputs={key.text(): _tolerance(value, shared, nested=True) for key, value in outputs},
        shared=shared,
    )
