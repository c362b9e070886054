"""Gathers a case's inputs.

Parsing is part of what an upgrade changes, so tables and images cross as the files that they are.
The host decodes them too, for an environment that cannot.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from crossload.core.matrix import Case
from crossload.core.sources import Generated, ImageSettings, InputFile, Model, TableSettings
from crossload.core.tensors import Array, Tensor, open_file
from crossload.sources.fetch import fetch
from crossload.sources.inputs import delimited, dialect, fallback, images, parquet
from crossload.sources.inputs.generators import generate
from crossload.sources.inputs.kinds import Kind, kind_of, refuse_unusable
from crossload.sources.inputs.table import Table, require_columns
from crossload.util.errors import UnreadableError, UsageError
from crossload.util.folders import display_path
from crossload.util.progress import Progress

# What a recipe's infer() finds a nameless array under.
_NAMELESS = "input"


@dataclass(frozen=True)
class Raw:
    """An input that each environment decodes."""

    # How to decode it, as a worker is told.
    entry: Mapping[str, Any]
    files: Sequence[Path | bytes]


@dataclass
class Inputs:
    # As the host decodes them. None if it cannot, with the reason.
    decoded: dict[str, Array | Tensor] | Table | None
    reason: str = ""
    # By name. A table that is all of the inputs is under "".
    raw: dict[str, Raw] = field(default_factory=dict)


def gather_inputs(case: Case, progress: Progress) -> Inputs:
    arrays: dict[str, Array | Tensor] = {}
    raw: dict[str, Raw] = {}
    for name, given in case.inputs.items():
        key = name or _NAMELESS
        if isinstance(given, Generated):
            arrays[key] = generate(given, case.seed, name)
            continue
        with given.source.reading():
            path = fetch(given.source, progress)
            kind = _checked_kind(path, given)
            if kind is Kind.ARRAYS:
                arrays |= _arrays(path, name)
            elif kind is Kind.IMAGES:
                raw[key], arrays[key] = _images(path, given.images, case.model)
            else:
                table, decode = _table(path, kind, given.table, as_matrix=bool(name))
                if not table.entry["matrix"]:
                    return _with_fallback(table, decode, given.table, display_path(path))
                raw[key] = table
                arrays[key] = (
                    decode()
                    .apply_settings(given.table, display_path(path))
                    .matrix(display_path(path))
                )
    if not any(array.size for array in arrays.values()):
        raise UsageError(f"{case.location}: the inputs have no elements.")
    return Inputs(arrays, raw=raw)


def _checked_kind(path: Path, given: InputFile) -> Kind:
    refuse_unusable(path)
    kind = kind_of(path)
    if kind is not Kind.IMAGES and given.images != ImageSettings():
        raise UnreadableError(f"{display_path(path)} is not an image, but has settings for images.")
    if not kind.is_table and given.table != TableSettings():
        raise UnreadableError(f"{display_path(path)} is not a table, but has settings for tables.")
    return kind


def _arrays(path: Path, name: str) -> Mapping[str, Tensor]:
    content = open_file(path)
    if not isinstance(content, dict):
        return {name or _NAMELESS: content}
    if not name:
        return content
    if name in content or len(content) == 1:
        return {name: content.get(name) or next(iter(content.values()))}
    raise UnreadableError(f"{display_path(path)} has no {name}, but {', '.join(content)}.")


def _images(path: Path, given: ImageSettings, model: Model | None) -> tuple[Raw, Array]:
    files = images.list_images(path)
    settings = images.complete_settings(given, model)
    entry = {
        "kind": Kind.IMAGES,
        "settings": asdict(settings),
        "processor": images.has_processor(model),
        "has_own_settings": given != ImageSettings(),
    }
    return Raw(entry, files), images.read_images(path, files, settings)


def _table(
    path: Path, kind: Kind, settings: TableSettings, as_matrix: bool
) -> tuple[Raw, Callable[[], Table]]:
    """With the function that gives the host's decoding."""
    if kind is Kind.CSV:
        table = dialect.find_table(path, settings)
        raw = Raw(delimited.describe_csv(table, settings, as_matrix), [table.text.encode()])
        return raw, lambda: fallback.type_table(table, settings)
    entry: dict[str, Any] = {"kind": kind, "drop": settings.drop, "matrix": as_matrix}
    if kind is Kind.PARQUET:
        require_columns(parquet.column_names(path), settings, display_path(path))
        categories = {name: "category" for name, k in settings.columns.items() if k == "category"}
        return Raw(entry | {"columns": categories}, [path]), lambda: parquet.read_parquet(path)

    def refuse() -> Table:
        raise UnreadableError(
            f"{display_path(path)} is JSON Lines, which is read only as a data frame."
        )

    text = dialect.decode(path, settings.encoding)
    require_columns(_json_keys(text, display_path(path)), settings, display_path(path))
    entry |= {
        "columns": settings.columns,
        "text": [name for name, declared in settings.columns.items() if declared == "string"],
        "dates": dict.fromkeys(settings.columns, settings.dates),
    }
    return Raw(entry, [text.encode()]), refuse


def _json_keys(text: str, label: str) -> set[str]:
    keys = set[str]()
    for number, line in enumerate(text.split("\n"), 1):
        try:
            keys |= json.loads(line).keys() if line.strip() else set()
        except (ValueError, AttributeError, RecursionError) as error:
            raise UnreadableError(f"{label}:{number}: this line is not a JSON object.") from error
    if not keys:
        raise UnreadableError(f"{label} has no rows.")
    return keys


def _with_fallback(
    raw: Raw, decode: Callable[[], Table], settings: TableSettings, label: str
) -> Inputs:
    """What the host cannot decode is still for pandas to read."""
    try:
        return Inputs(decode().apply_settings(settings, label), raw={"": raw})
    except UnreadableError as error:
        # It is stored with the inputs, whose hash must not depend on where the file is.
        reason = (
            str(error).replace(label, Path(label).name)
            if raw.entry["kind"] != Kind.JSON_LINES
            else ""
        )
        return Inputs(None, reason, {"": raw})
