"""Reads a file of text, which may be gzipped."""

import gzip
import re
import zlib
from pathlib import Path

from crossload.core.sources import MAX_INPUT_BYTES, MAX_TEXT_BYTES
from crossload.util.errors import UnreadableError
from crossload.util.folders import display_path


def read_start(path: Path, size: int) -> bytes:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            return file.read(size)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UnreadableError(f"Cannot read {display_path(path)} as gzip: {error}.") from error


def refuse_too_much(path: Path, size: int) -> None:
    if size > MAX_TEXT_BYTES:
        raise UnreadableError(
            f"{display_path(path)} is over the limit of {MAX_TEXT_BYTES >> 20} MiB. "
            "A sample of its rows is enough."
        )


def read_text(path: Path, encoding: str) -> str:
    label = display_path(path)
    content = read_start(path, MAX_TEXT_BYTES + 1)
    refuse_too_much(path, len(content))
    advice = "Save it in UTF-8, or name its `encoding`."
    try:
        text = content.decode(encoding)
    except UnicodeError as error:
        name = encoding.removesuffix("-sig").upper()
        raise UnreadableError(f"{label} is not {name} text ({error}).\n{advice}") from error
    if "\0" in text:
        raise UnreadableError(f"{label} holds NUL bytes, as UTF-16 and binary files do.\n{advice}")
    return text


def read_lines(path: Path, encoding: str) -> tuple[list[str], int]:
    """Give the lines as they are, and the number of blank ones between them."""
    every = re.split(r"\r\n|\r|\n", read_text(path, encoding))
    places = [number for number, line in enumerate(every) if line.strip()]
    if not places:
        raise UnreadableError(f"{display_path(path)} has no line of text.")
    lines = [every[number] for number in places]
    # numpy pads every string to the longest, at four bytes a character.
    if 4 * len(lines) * max(map(len, lines)) > MAX_INPUT_BYTES:
        raise UnreadableError(
            f"{display_path(path)} is over the limit of {MAX_INPUT_BYTES >> 30} GiB as an array. "
            "Use fewer lines."
        )
    return lines, places[-1] - places[0] + 1 - len(lines)
