"""Tells what kind of input a file is, and refuses one that cannot be used before it is read."""

import re
from enum import StrEnum
from pathlib import Path

from crossload.core.sources import MAX_TEXT_BYTES
from crossload.util.errors import UnreadableError
from crossload.util.folders import display_path, visible_files


class Kind(StrEnum):
    ARRAYS = "arrays"
    CSV = "csv"
    JSON_LINES = "jsonl"
    PARQUET = "parquet"
    IMAGES = "images"

    @property
    def is_table(self) -> bool:
        return self not in (Kind.ARRAYS, Kind.IMAGES)


# What an environment needs in order to decode each.
DECODERS = {
    Kind.ARRAYS: (),
    Kind.CSV: ("pandas",),
    Kind.JSON_LINES: ("pandas",),
    Kind.PARQUET: ("pandas", "pyarrow"),
    Kind.IMAGES: ("pillow",),
}
_SUFFIXES = {
    **dict.fromkeys((".npy", ".npz"), Kind.ARRAYS),
    **dict.fromkeys((".csv", ".tsv"), Kind.CSV),
    **dict.fromkeys((".jsonl", ".ndjson"), Kind.JSON_LINES),
    ".parquet": Kind.PARQUET,
}
_OPENINGS = {b"\x93NUMPY": Kind.ARRAYS, b"PK\x03\x04": Kind.ARRAYS, b"PAR1": Kind.PARQUET}
_OTHERS = {
    rb"\x1f\x8b|BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd": "is compressed. Unpack it first.",
    rb"ARROW1\0|FEA1": "is a Feather file. Save it as Parquet.",
    rb"\x80[\x02-\x05]": "is a pickle, which is never opened here. Save it as Parquet or .npy.",
    rb"RIFF.{4}WAVE|fLaC\0|OggS\0": "is sound. Save its samples as .npy.",
}


def kind_by_name(name: str) -> Kind | None:
    return _SUFFIXES.get(Path(name).suffix.lower())


def kind_of(path: Path) -> Kind:
    if path.is_dir():
        return Kind.IMAGES
    with path.open("rb") as file:
        head = file.read(8)
    if known := next((kind for start, kind in _OPENINGS.items() if head.startswith(start)), None):
        return known
    from crossload.sources.inputs.images import is_image  # Slow to import.

    if is_image(path):
        return Kind.IMAGES
    return Kind.JSON_LINES if kind_by_name(path.name) is Kind.JSON_LINES else Kind.CSV


def refuse_unusable(path: Path) -> None:
    if path.is_dir():
        if any(kind_by_name(file.name) is Kind.PARQUET for file in visible_files(path)):
            from crossload.sources.inputs.images import is_image

            if not any(map(is_image, visible_files(path))):
                raise UnreadableError(
                    f"{display_path(path)} is Parquet in parts. Name one of its files."
                )
        return
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise UnreadableError(f"{display_path(path)} is a spreadsheet. Save it as CSV, in UTF-8.")
    if (kind := kind_of(path)) not in (Kind.CSV, Kind.JSON_LINES):
        return
    with path.open("rb") as file:
        head = file.read(4096)
    for opening, what in _OTHERS.items():
        if re.match(opening, head, re.DOTALL):
            raise UnreadableError(f"{display_path(path)} {what}")
    starts_as_json = head.removeprefix(b"\xef\xbb\xbf").lstrip()[:1] in (b"{", b"[")
    if kind is Kind.CSV and starts_as_json and path.suffix.lower() == ".json":
        raise UnreadableError(f"{display_path(path)} is JSON. Give it as JSON Lines, named .jsonl.")
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise UnreadableError(
            f"{display_path(path)} is over the limit of {MAX_TEXT_BYTES >> 20} MiB. "
            "A sample of its rows is enough."
        )
