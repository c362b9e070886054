"""Tells what kind of input a file is, and refuses one that cannot be used before it is read."""

import re
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from crossload.catalogue.formats import FORMATS
from crossload.catalogue.interface import TakesText
from crossload.core.matrix import CUSTOM, Case
from crossload.core.sources import InputFile, TableSettings
from crossload.sources.inputs.text_files import read_start, refuse_too_much
from crossload.util.errors import UnreadableError
from crossload.util.folders import display_path, visible_files


class Kind(StrEnum):
    ARRAYS = "arrays"
    CSV = "csv"
    JSON_LINES = "jsonl"
    PARQUET = "parquet"
    FEATHER = "feather"
    IMAGES = "images"
    CLIPS = "clips"

    @property
    def is_table(self) -> bool:
        return self not in (Kind.ARRAYS, Kind.IMAGES, Kind.CLIPS)


# What an environment needs in order to decode each.
DECODERS = {
    Kind.ARRAYS: (),
    Kind.CSV: ("pandas",),
    Kind.JSON_LINES: ("pandas",),
    Kind.PARQUET: ("pandas", "pyarrow"),
    Kind.FEATHER: ("pandas", "pyarrow"),
    Kind.IMAGES: ("pillow",),
    Kind.CLIPS: ("soundfile",),
}
_SUFFIXES = {
    **dict.fromkeys((".npy", ".npz"), Kind.ARRAYS),
    **dict.fromkeys((".csv", ".tsv"), Kind.CSV),
    **dict.fromkeys((".jsonl", ".ndjson"), Kind.JSON_LINES),
    **dict.fromkeys((".wav", ".flac"), Kind.CLIPS),
    ".parquet": Kind.PARQUET,
    ".feather": Kind.FEATHER,
}
# Pillow reads many more, some by running other programs.
IMAGE_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP")
_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp")
_IMAGE_OPENINGS = rb"\xff\xd8|\x89PNG|BM|GIF8|II|MM|RIFF.{4}WEBP"
_OPENINGS = {
    rb"\x93NUMPY|PK\x03\x04": Kind.ARRAYS,
    rb"PAR1": Kind.PARQUET,
    rb"ARROW1\0|FEA1\0": Kind.FEATHER,
    rb"RIFF.{4}WAVE|fLaC[\0\x80]": Kind.CLIPS,
}
_OTHERS = {
    rb"\x1f\x8b|BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd": "is compressed. Unpack it, or gzip it as .gz.",
    rb"\x80[\x02-\x05]": "is a pickle, which is never opened here. Save it as Parquet or .npy.",
    rb"OggS\0|ID3[\x02-\x04]\0|\xff[\xfb\xf3\xf2]": "is sound. Save it as WAV or FLAC.",
}


def kind_by_name(name: str) -> Kind | None:
    return _SUFFIXES.get(_suffix(name))


def kind_of(path: Path) -> Kind:
    if path.is_dir():
        files = list(visible_files(path))
        if any(map(is_image, files)):
            return Kind.IMAGES
        kinds = set(map(kind_of, files))
        return next((kind for kind in (Kind.CLIPS, Kind.PARQUET) if kind in kinds), Kind.IMAGES)
    with path.open("rb") as file:
        head = file.read(12)
    for opening, kind in _OPENINGS.items():
        if re.match(opening, head, re.DOTALL):
            return kind
    if is_image(path):
        return Kind.IMAGES
    # A clip that is damaged counts too, so that it is refused as one.
    by_name = kind_by_name(path.name)
    return by_name if by_name in (Kind.JSON_LINES, Kind.CLIPS) else Kind.CSV


def list_files(path: Path, kind: Kind) -> list[Path]:
    files = list(visible_files(path))
    if kind is not Kind.PARQUET:
        return [file for file in files if kind_of(file) is kind]
    # Spark and Dask keep their own records under these names.
    parts = [f for f in files if not any(p[0] == "_" for p in f.relative_to(path).parts)]
    for part in parts:
        if kind_of(part) is not kind and kind_by_name(part.name) is kind:
            raise UnreadableError(f"{display_path(part)} is damaged: it does not start as Parquet.")
    return [part for part in parts if kind_of(part) is kind]


def is_lines(path: Path, given: InputFile) -> bool:
    """Tell whether it can be a line of text for each row. Settings for tables make it a table."""
    is_plain = given.table == TableSettings(encoding=given.table.encoding)
    return is_plain and _suffix(path.name) == ".txt" and kind_of(path) is Kind.CSV


def read_as_lines(path: Path, given: InputFile, case: Case) -> TakesText:
    if not (case.model and is_lines(path, given)):
        return TakesText.NEVER
    return (
        TakesText.MAYBE
        if case.code.recipe or case.model.format == CUSTOM
        else FORMATS[case.model.format].takes_text
    )


def refuse_unusable(path: Path) -> None:
    if path.is_dir():
        return
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise UnreadableError(f"{display_path(path)} is a spreadsheet. Save it as CSV, in UTF-8.")
    if (kind := kind_of(path)) not in (Kind.CSV, Kind.JSON_LINES):
        return
    head = read_start(path, 4096)
    for opening, what in _OTHERS.items():
        if re.match(opening, head, re.DOTALL):
            raise UnreadableError(f"{display_path(path)} {what}")
    starts_as_json = head.removeprefix(b"\xef\xbb\xbf").lstrip()[:1] in (b"{", b"[")
    if kind is Kind.CSV and starts_as_json and _suffix(path.name) == ".json":
        raise UnreadableError(f"{display_path(path)} is JSON. Give it as JSON Lines, named .jsonl.")
    refuse_too_much(path, path.stat().st_size)


def is_image(path: Path) -> bool:
    """One that is damaged counts too, so that it is refused as an image."""
    if path.suffix.lower() in _IMAGE_SUFFIXES:
        return True
    with suppress(OSError), path.open("rb") as file:
        if re.match(_IMAGE_OPENINGS, file.read(12), re.DOTALL):
            from PIL import Image  # Slow to import.

            with suppress(Image.DecompressionBombError), Image.open(file, formats=IMAGE_FORMATS):
                return True
    return False


def _suffix(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix
