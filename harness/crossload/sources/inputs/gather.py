"""Gathers a case's inputs.

Parsing is part of what an upgrade changes, so tables and images cross as the files that they are.
The host decodes them too, for an environment that cannot.
"""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from crossload.catalogue.interface import TakesText
from crossload.core.matrix import Case
from crossload.core.sources import Generated, ImageSettings, InputFile, Model, TableSettings
from crossload.core.tensors import Array, Tensor, open_file
from crossload.sources.fetch import fetch
from crossload.sources.inputs import clips, columnar, delimited, dialect, fallback, images
from crossload.sources.inputs.generators import generate
from crossload.sources.inputs.kinds import Kind, kind_of, list_files, read_as_lines, refuse_unusable
from crossload.sources.inputs.table import Table, require_columns
from crossload.sources.inputs.text_files import read_lines, read_text
from crossload.util.errors import UnreadableError, UsageError
from crossload.util.folders import display_path
from crossload.util.progress import Progress
from crossload.util.yaml_nodes import nearest

# What a recipe's infer() finds a nameless array under.
_NAMELESS = "input"


@dataclass(frozen=True)
class Raw:
    """An input that each environment decodes."""

    # How to decode it, as a worker is told.
    entry: Mapping[str, Any]
    files: Sequence[Path | bytes]
    # The folder that they are in, where their names below it count.
    folder: Path | None = None


@dataclass
class Inputs:
    # As the host decodes them. None if it cannot, with the reason.
    decoded: dict[str, Array | Tensor] | Table | None
    reason: str = ""
    # By name. A table that is all of the inputs is under "".
    raw: dict[str, Raw] = field(default_factory=dict)
    # Those of a .txt file, as a worker is told them. It takes them if the model takes text.
    lines: Mapping[str, object] | None = None


def gather_inputs(case: Case, progress: Progress) -> Inputs:
    inputs = _gather(case, progress)
    if "labels" in case.options:
        _require_labels(inputs, str(case.options["labels"]), case.location)
    return inputs


def _require_labels(inputs: Inputs, column: str, location: str) -> None:
    """Of a table that the host cannot decode, the worker says the same."""
    names: Collection[str]
    if isinstance(inputs.decoded, Table):
        names = inputs.decoded.columns
    elif inputs.decoded is not None:
        names = inputs.decoded
    elif (raw := inputs.raw.get("")) is None:
        names = ()
    elif raw.entry["kind"] == Kind.JSON_LINES and isinstance(raw.files[0], bytes):
        names = sorted(_json_keys(raw.files[0].decode(), location))
    else:
        return
    said = f"{location}: `labels` names {column}"
    if column.strip() not in {name.strip() for name in names}:
        has_names = any(name != _NAMELESS for name in names)
        hint = "Give a table with a header, or a .npz file with an array of that name."
        hint = nearest(column, names) if has_names else hint
        raise UsageError(f"{said}, and the inputs have no such column. {hint}")
    if len(names) == 1:
        raise UsageError(f"{said}, the inputs' only column, which leaves nothing for the model.")


def _gather(case: Case, progress: Progress) -> Inputs:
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
            if not name and (text := read_as_lines(path, given, case)) is not TakesText.NEVER:
                return _lines(path, given.table, text)
            if kind is Kind.ARRAYS:
                arrays |= _arrays(path, name)
            elif kind is Kind.CLIPS:
                files = list_files(path, kind)
                arrays[key], sizes = clips.read_clips(files)
                raw[key] = Raw({"kind": kind, **sizes}, files)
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


def _lines(path: Path, settings: TableSettings, text: TakesText) -> Inputs:
    """Only the loaded model may be able to tell lines of text from a table."""
    label = display_path(path)
    inputs = Inputs(None)
    lines, blank = read_lines(path, settings.encoding)
    no_table = "it is not read."
    if text is TakesText.MAYBE:
        try:
            inputs = _with_fallback(*_table(path, Kind.CSV, settings, False), settings, label)
            no_table = ""
        except UnreadableError as error:
            no_table = str(error).replace(label, path.name)
    return replace(inputs, lines={"lines": lines, "blank": blank, "no_table": no_table})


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
    listed = {"categories": settings.categories} if settings.categories else {}
    if kind is Kind.CSV:
        table = dialect.find_table(path, settings)
        raw = Raw(
            delimited.describe_csv(table, settings, as_matrix) | listed, [table.text.encode()]
        )
        return raw, lambda: fallback.type_table(table, settings)
    entry: dict[str, Any] = {"kind": kind, "drop": settings.drop, "matrix": as_matrix, **listed}
    if kind in (Kind.PARQUET, Kind.FEATHER):
        require_columns(columnar.column_names(path, kind), settings, display_path(path))
        categories = {name: "category" for name, k in settings.columns.items() if k == "category"}
        folder = path if path.is_dir() else None
        raw = Raw(entry | {"columns": categories}, list_files(path, kind), folder)
        return raw, lambda: columnar.read_table(path, kind)

    def refuse() -> Table:
        raise UnreadableError(
            f"{display_path(path)} is JSON Lines, which is read only as a data frame."
        )

    text = read_text(path, settings.encoding)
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
