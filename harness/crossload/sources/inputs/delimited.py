"""Finds the table in a CSV file: its delimiter, its header and its rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from crossload.errors import UnreadableError
from crossload.folders import shown
from crossload.sources.inputs import cells
from crossload.sources.inputs.table import Table
from crossload.sources.values import TableSettings

MAX_BYTES = 32 << 20
# In a tie the comma comes last, since decimal commas split every row alike.
_DELIMITERS = ";\t|,"
_SAMPLE_ROWS = 200
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;]*(?=[\r\n])')


@dataclass(frozen=True)
class _Row:
    line: int
    cells: list[str]


def read(path: Path, settings: TableSettings) -> Table:
    label = shown(path)
    text = _text(path, settings.encoding, label)
    declared = _SEP_LINE.match(text)  # Excel's way to say it.
    text = text[declared.end() :] if declared else text
    first_line = settings.header or 1
    delimiter = settings.delimiter or (declared[1] if declared else _delimiter(text, first_line))
    try:
        rows = list(_rows(text, delimiter, first_line, strict=True))
    except csv.Error as error:
        raise UnreadableError(f"{label}:{error}") from error
    if not rows:
        raise UnreadableError(f"{label} has no rows.")
    header, body = _split(rows, settings, label)
    width = len(header.cells if header else body[0].cells)
    for row in body:
        if len(row.cells) < width or any(row.cells[width:]):
            raise UnreadableError(
                f"{label}:{row.line}: this row has {len(row.cells)} fields, and the table {width}."
                f"\nQuote any value that holds {delimiter!r}, or remove the line."
            )
    names = _names(header, body, width, label)
    texts = {name: [row.cells[place] for row in body] for place, name in names.items()}
    lines = [row.line for row in body]
    columns = cells.typed(texts, cells.Context(label, lines, delimiter, settings))
    # pandas heads the columns of a bare array with their numbers.
    return Table(columns, named=list(columns) != list(map(str, range(len(columns)))))


def _text(path: Path, encoding: str, label: str) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise UnreadableError(
            f"{label} is over the limit of {MAX_BYTES >> 20} MiB. A sample of its rows is enough."
        )
    advice = "Save it as CSV in UTF-8, or name its `encoding`."
    try:
        text = path.read_bytes().decode(encoding)
    except UnicodeError as error:
        name = encoding.removesuffix("-sig").upper()
        raise UnreadableError(f"{label} is not {name} text ({error}).\n{advice}") from error
    if "\0" in text:
        raise UnreadableError(f"{label} holds NUL bytes, as UTF-16 and binary files do.\n{advice}")
    if text.lstrip().startswith(("{", "[")) and path.suffix.lower().startswith(".json"):
        raise UnreadableError(f"{label} is JSON. Give .npy, .npz, CSV, Parquet or images.")
    return text


def _rows(text: str, delimiter: str, first_line: int, strict: bool = False) -> Iterator[_Row]:
    """Those that are not blank."""
    # Spaces after a closing quote are common, and the strict reader would refuse them.
    text = re.sub(r'" +(?=[\r\n]|\Z)', '"', text)
    csv.field_size_limit(MAX_BYTES)
    reader = csv.reader(
        io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for fields in reader:
            row, line = _Row(line, [field.strip() for field in fields]), reader.line_num + 1
            if any(row.cells) and row.line >= first_line:
                yield row
    except csv.Error as error:
        raise csv.Error(f"{line}: a quote is out of place or never closed ({error}).") from error


def _delimiter(text: str, first_line: int) -> str:
    """The one that splits the most rows into the same number of fields."""

    def agreement(delimiter: str) -> float:
        rows = list(islice(_rows(text, delimiter, first_line), _SAMPLE_ROWS))
        widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
        most = max(widths.values(), default=0)
        return most if 2 * most > len(rows) or most > 1 else 0

    best = max(_DELIMITERS, key=agreement)
    return best if agreement(best) else ","


def _split(
    rows: Sequence[_Row], settings: TableSettings, label: str
) -> tuple[_Row | None, Sequence[_Row]]:
    """The header, if there is one, and the rows below it. A title above it is left out."""
    start = 0 if settings.header else _start(rows, label)
    first, rest = rows[start], rows[start + 1 :]
    numbered = [cell for cell in first.cells if cell] == [str(n) for n in _places(first)]
    if settings.header or numbered or not all(map(cells.is_value, first.cells)):
        # Files that were joined end to end repeat it.
        return first, [row for row in rest if numbered or row.cells != first.cells]
    if start:
        raise UnreadableError(
            f"{label}:{first.line}: this row holds values, and no line above it names all of its "
            f"{len(first.cells)} columns.\nMend the header, or set `delimiter` or `header`."
        )
    return None, rows


def _places(row: _Row) -> range:
    return range(sum(map(bool, row.cells)))


def _start(rows: Sequence[_Row], label: str) -> int:
    """The first row that fills the table's columns. A spreadsheet pads a title with empty cells."""
    sample = rows[:_SAMPLE_ROWS]
    widths = Counter(len(row.cells) for row in sample)
    width = max(widths, key=lambda count: (widths[count], count))
    full = [row for row in sample if len(row.cells) == width]
    # pandas leaves its index without a name.
    used = [n for n in range(min(1, width - 1), width) if any(row.cells[n] for row in full)]
    for number, row in enumerate(sample):
        padded = row.cells + [""] * width
        if len(row.cells) >= width and all(map(cells.is_value, row.cells)):
            return number
        if all(padded[n] for n in used) and not any(padded[width:]):
            if width == 1 or not row.cells[0].startswith("#") or not any(rows[number + 1 :]):
                return number
            if any(map(cells.is_number, rows[number + 1].cells)):  # numpy's `# a,b`
                return number
    raise UnreadableError(f"{label}: no row names every column. Set `header` to the header's line.")


def _names(header: _Row | None, body: Sequence[_Row], width: int, label: str) -> dict[int, str]:
    """By place, without the columns that are empty and without an unnamed index."""
    if header is None:
        places = [n for n in range(width) if any(row.cells[n] for row in body)]
        return {place: str(number) for number, place in enumerate(places)}
    names = {place: name for place, name in enumerate(header.cells) if name}
    for place in range(1, width):
        if place not in names and any(row.cells[place] for row in body):
            raise UnreadableError(f"{label}:{header.line}: column {place + 1} has no name.")
    if repeated := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise UnreadableError(f"{label}:{header.line}: two columns are named {repeated[0]}.")
    return names
