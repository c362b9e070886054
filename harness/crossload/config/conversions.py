"""A case's `convert:`: a chain of steps, in which each list of values is an axis."""

import math
from collections.abc import Iterable, Sequence
from itertools import product

from crossload.catalogue.formats import CONVERTERS
from crossload.config.environments import select
from crossload.config.tolerances import read_tolerance
from crossload.core.matrix import Conversion, Environment, Link, Route
from crossload.util.yaml_nodes import Node

MAX_ROUTES = 1000
_KEYS = ("to", "in", "using", "shapes", "inputs", "outputs", "flags", "tolerance")


def read_routes(node: Node, environments: Sequence[Environment]) -> tuple[Route, ...]:
    steps = [_variants(step, environments) for step in node.each()]
    _require_few(node, map(len, steps))
    return tuple(product(*steps)) if steps else ()


def _variants(node: Node, environments: Sequence[Environment]) -> list[Conversion]:
    given = {key.text(): value for key, value in node.pairs()}
    node.require(given, "to")
    to = given["to"].choice(dict.fromkeys(c.to for c in CONVERTERS.values()), "target format")
    kinds = {k: kind for c in CONVERTERS.values() if c.to == to for k, kind in c.options.items()}
    settings = node.keys([*_KEYS, *kinds])
    axes = {key: _axis(settings[key], kinds[key]) for key in sorted(kinds.keys() & settings.keys())}
    places = select(settings["in"], environments) if "in" in settings else [None]
    _require_few(node, map(len, (places, *axes.values())))

    def pairs(key: str) -> list[tuple[str, Node]]:
        return [(k.text(), value) for k, value in settings[key].pairs()] if key in settings else []

    return [
        Conversion(
            to=to,
            environment=environment,
            location=node.location,
            options=dict(zip(axes, values, strict=True)),
            using=settings["using"].text() if "using" in settings else None,
            shapes={name: _integers(value, 1, 2**31) for name, value in pairs("shapes")},
            inputs={name: _link(value) for name, value in pairs("inputs")},
            outputs={name: _link(value) for name, value in pairs("outputs")},
            flags=tuple(f.text() for f in settings["flags"].each()) if "flags" in settings else (),
            tolerance=read_tolerance(settings["tolerance"]) if "tolerance" in settings else None,
        )
        for environment, values in product(places, product(*axes.values()))
    ]


def _axis(node: Node, kind: str | Sequence[str]) -> list[str | int | bool]:
    def value(item: Node) -> str | int | bool:
        match kind:
            case "number":
                return item.integer(0, 1000)
            case "boolean":
                return item.boolean()
            case "text":
                return item.text()
        return item.choice(kind, f"value of `{node.label}`")

    if not node.each():
        node.fail(f"`{node.label}` is empty.")
    return list(dict.fromkeys(map(value, node.each())))


def _link(node: Node) -> Link:
    if not node.is_mapping:
        return Link(node.text())
    settings = node.keys(["name", "transpose"])
    axes = _integers(settings["transpose"], 0, 32) if "transpose" in settings else ()
    if sorted(axes) != list(range(len(axes))):
        settings["transpose"].fail("`transpose` must name each axis once, as in [0, 3, 1, 2].")
    return Link(settings["name"].text() if "name" in settings else node.label, axes)


def _integers(node: Node, least: int, most: int) -> tuple[int, ...]:
    return tuple(item.integer(least, most) for item in node.each())


def _require_few(node: Node, sizes: Iterable[int]) -> None:
    if (count := math.prod(sizes)) > MAX_ROUTES:
        node.fail(f"its axes make {count:,} conversions; the limit is {MAX_ROUTES:,}.")
