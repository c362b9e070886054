"""Makes a case's inputs on the host, so that every environment is given the same bytes."""

from collections.abc import Mapping
from pathlib import Path

from crossload.errors import UnreadableError, UsageError
from crossload.folders import shown
from crossload.matrix import Case
from crossload.progress import Progress
from crossload.sources.fetch import fetch
from crossload.sources.inputs import delimited, images, parquet
from crossload.sources.inputs.generators import generate
from crossload.sources.inputs.table import Table
from crossload.sources.values import Generated, ImageSettings, InputFile, TableSettings
from crossload.tensors import Array, Tensor, open_file

# What a recipe's infer() finds a nameless array under.
_NAMELESS = "input"
_OPENINGS = {b"\x93NUMPY": "arrays", b"PK\x03\x04": "arrays", b"PAR1": "parquet"}


def read_inputs(case: Case, progress: Progress) -> Mapping[str, Array | Tensor] | Table:
    found: dict[str, Array | Tensor] = {}
    for name, given in case.inputs.items():
        if isinstance(given, Generated):
            found[name or _NAMELESS] = generate(given, case.seed, name)
            continue
        with given.source.reading():
            path = fetch(given.source, progress)
            content = _read(path, given, case)
            if not isinstance(content, Table | dict):
                found[name or _NAMELESS] = content
            elif not name:
                return content
            elif isinstance(content, Table):
                found[name] = content.matrix(shown(path))
            elif name in content or len(content) == 1:
                found[name] = content.get(name) or next(iter(content.values()))
            else:
                raise UnreadableError(f"{shown(path)} has no {name}, but {', '.join(content)}.")
    if not any(array.size for array in found.values()):
        raise UsageError(f"{case.place}: the inputs have no elements.")
    return found


def is_table(path: Path) -> bool:
    return _kind(path) in ("parquet", "text")


def _kind(path: Path) -> str:
    if path.is_dir():
        return "images"
    with path.open("rb") as file:
        head = file.read(8)
    known = next((kind for start, kind in _OPENINGS.items() if head.startswith(start)), None)
    return known or ("images" if images.is_image(path) else "text")


def _read(path: Path, given: InputFile, case: Case) -> Array | Tensor | dict[str, Tensor] | Table:
    kind = _kind(path)
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise UnreadableError(f"{shown(path)} is a spreadsheet. Save it as CSV, in UTF-8.")
    if kind != "images" and given.images != ImageSettings():
        raise UnreadableError(f"{shown(path)} is not an image, but has settings for images.")
    if kind in ("images", "arrays") and given.table != TableSettings():
        raise UnreadableError(f"{shown(path)} is not a table, but has settings for tables.")
    if kind == "images":
        return images.read_images(path, given.images, case.model)
    if kind == "arrays":
        return open_file(path)
    table = parquet.read_parquet(path) if kind == "parquet" else delimited.read(path, given.table)
    table = table.shaped(given.table, shown(path))
    return table if table.named else table.matrix(shown(path))
