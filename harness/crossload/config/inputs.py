"""A case's `inputs:`."""

import math
from collections.abc import Mapping
from dataclasses import fields
from fractions import Fraction
from typing import Any

from crossload.config import sources
from crossload.core.sources import (
    COLUMN_TYPES,
    GENERATORS,
    MAX_INPUT_BYTES,
    Generated,
    ImageSettings,
    InputFile,
    TableSettings,
)
from crossload.util.yaml_nodes import Node

_TABLE_KEYS = [field.name for field in fields(TableSettings) if field.name != "categories"]
_IMAGE_KEYS = [field.name for field in fields(ImageSettings)]
_DTYPES = (
    *("float16", "float32", "float64", "bool"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
)
_MAX_SIDE = 16_384


def read_inputs(node: Node) -> dict[str, InputFile | Generated]:
    """One source or generator, or one for each of the model's inputs by name."""
    pairs = node.pairs() if node.is_mapping else []
    marks = ("url", "archive", "path", "generate")
    if not pairs or any(key.text() in marks and not value.is_mapping for key, value in pairs):
        return {"": _input(node)}
    return {key.text(): _input(value) for key, value in pairs}


def _input(node: Node) -> InputFile | Generated:
    if not node.is_mapping:
        return InputFile(sources.read_source(node))
    if generator := next((value for key, value in node.pairs() if key.text() == "generate"), None):
        return _read_generator(node, generator.choice(GENERATORS, "generator"))
    settings = node.keys([*sources.KEYS, *_TABLE_KEYS, *_IMAGE_KEYS, "generate"])
    return InputFile(sources.source_from(node, settings), _table(settings), _images(settings))


def _read_generator(node: Node, kind: str) -> Generated:
    dtype, defaults = GENERATORS[kind]
    settings = node.keys(["generate", "shape", "dtype", *defaults])
    if "shape" not in settings:
        node.fail("a generator needs its `shape`, as in [4, 3, 224, 224].")
    shape = tuple(item.integer(1, MAX_INPUT_BYTES) for item in settings["shape"].each())
    if 8 * math.prod(shape) > MAX_INPUT_BYTES or len(shape) > 32:
        settings["shape"].fail(f"`shape` is over the limit of {MAX_INPUT_BYTES // 8:,} values.")
    given = defaults | {name: _fraction(settings[name]) for name in defaults if name in settings}
    whole = int if kind == "integers" else float
    if "low" in given and not -(2**63) <= whole(given["low"]) < whole(given["high"]) < 2**63:
        node.fail("`low` must be below `high`, which is itself left out.")
    if given.get("std", 1) <= 0:
        node.fail("`std` must be above 0.")
    dtype = settings["dtype"].choice(_DTYPES, "dtype") if "dtype" in settings else dtype
    return Generated(kind, shape, dtype, given)


def _table(settings: Mapping[str, Node]) -> TableSettings:
    found: dict[str, Any] = {}
    for key, node in settings.items():
        if key == "delimiter":
            found[key] = {"tab": "\t", "\\t": "\t"}.get(str(node.raw.value), node.raw.value)
            if not isinstance(found[key], str) or len(found[key]) != 1 or found[key] in '"\r\n':
                node.fail('`delimiter` must be one character, such as ";", or `tab`.')
        elif key == "decimal":
            found[key] = node.choice((".", ","), "decimal mark")
        elif key == "header":
            found[key] = node.integer(1, 1_000_000)
        elif key == "dates":
            found[key] = node.text()
        elif key == "encoding":
            found[key] = _encoding(node)
        elif key == "columns":
            listed = {k.text(): _categories(v) for k, v in node.pairs() if v.is_list}
            found["categories"] = listed
            found[key] = {
                k.text(): "category" if v.is_list else v.choice(COLUMN_TYPES, "column type")
                for k, v in node.pairs()
            }
        elif key == "drop":
            found[key] = tuple(item.text() for item in node.each())
    return TableSettings(**found)


def _categories(node: Node) -> tuple[str, ...]:
    listed = tuple(item.text() for item in node.each())
    if not listed or len(set(listed)) < len(listed):
        node.fail("list each of the column's categories once, in the order of their codes.")
    return listed


def _encoding(node: Node) -> str:
    try:
        "a".encode(node.text())
    except LookupError:
        node.fail(f"`{node.text()}` is not an encoding. Common ones are cp1252 and utf-16.")
    return "utf-8-sig" if node.text().lower() in ("utf-8", "utf8") else node.text()


def _images(settings: Mapping[str, Node]) -> ImageSettings:
    choices = {"layout": ("NCHW", "NHWC"), "colour": ("RGB", "BGR", "grey"), "dtype": _DTYPES}
    found: dict[str, Any] = {}
    for key, node in settings.items():
        if key in choices:
            found[key] = node.choice(choices[key], key)
        elif key in ("resize", "crop"):
            found[key] = tuple(item.integer(1, _MAX_SIDE) for item in node.each())
            if len(found[key]) not in (1, 2):
                node.fail(f"`{key}` takes one side, or [height, width].")
        elif key in ("offset", "scale"):
            found[key] = tuple(map(_fraction, node.each()))
    return ImageSettings(**found)


def _fraction(node: Node) -> float:
    """A number of either sign, or a quotient such as 1/255."""
    above, slash, below = node.text().partition("/")
    try:
        return float(Fraction(float(above)) / Fraction(float(below) if slash else 1))
    except (ValueError, ZeroDivisionError, OverflowError):
        node.fail(f"`{node.label}` must be a number such as -0.5 or 1/255, not `{node.text()}`.")
