"""Finds the table in a CSV file: its encoding, delimiter, title and header.

A file is taken as it stands, as pandas.read_csv takes it, unless there is evidence against that.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from crossload.core.sources import MAX_TEXT_BYTES, TableSettings
from crossload.sources.inputs.numbers import is_number, is_value
from crossload.sources.inputs.text_files import read_text
from crossload.util.errors import UnreadableError
from crossload.util.folders import display_path

# In a tie the comma comes last, since decimal commas split every row alike.
_DELIMITERS = ";\t|,"
_SAMPLE_ROWS = 200
_MAX_TITLE_ROWS = 50
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;]*(?=[\r\n])')
# Read after the last line. It is a row of its own unless a quote is still open.
_END = "\0"


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Csv:
    """A CSV file from its header on, with every cell as it was written."""

    label: str
    text: str
    delimiter: str
    # That of the file, at which the text starts.
    first_line: int = 1
    has_title: bool = False
    has_header: bool = True
    # Each row starts with a name that the header has no field for, as R writes them.
    has_row_names: bool = False
    # A quoted cell can come after a space, and so can any other.
    skips_spaces: bool = False

    def rows(self) -> Iterator[Row]:
        """All but the blank lines, which pandas passes over too."""
        csv.field_size_limit(MAX_TEXT_BYTES + 2)
        lines = chain(io.StringIO(self.text, newline=None), ["\n", _END])
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self.skips_spaces)
        line = self.first_line
        for cells in reader:
            if cells and cells[-1].endswith(_END):
                if cells != [_END]:
                    raise UnreadableError(f"{self.label}:{line}: a quote is never closed.")
                return
            if len(cells) > 1 or cells == [""] or "".join(cells).strip(" \t"):
                yield Row(line, cells)
            line = self.first_line + reader.line_num

    def sample(self) -> list[Row]:
        """Its first rows. Under a wrong delimiter a quote may never close, and they end there."""
        rows: list[Row] = []
        try:
            rows.extend(islice(self.rows(), _SAMPLE_ROWS))
        except UnreadableError:
            return rows
        return rows

    def from_line(self, line: int) -> "Csv":
        text = io.StringIO(self.text, newline="")
        title = "".join(islice(text, line - self.first_line))
        return replace(self, text=text.read(), first_line=line, has_title=bool(title.strip()))


def find_table(path: Path, settings: TableSettings) -> Csv:
    label = display_path(path)
    table = Csv(label, read_text(path, settings.encoding), ",")
    if declared := _SEP_LINE.match(table.text):  # Excel's way to say it.
        table = replace(table, text=table.text[declared.end() :], delimiter=declared[1])
    if settings.header:
        table = table.from_line(settings.header)
    if settings.delimiter or not declared:
        table = replace(table, delimiter=settings.delimiter or _delimiter(table))
    if not _is_even(table.sample()) and _is_even(replace(table, skips_spaces=True).sample()):
        table = replace(table, skips_spaces=True)
    rows = table.sample() or list(table.rows())
    if not rows:
        raise UnreadableError(f"{label} has no rows.")
    if _has_row_names(rows):
        return replace(table, has_row_names=True)
    if settings.header:
        return table
    if start := _header_place(rows):
        table = table.from_line(rows[start].line)
        rows = rows[start:]
    cells = (cell for row in rows for cell in row.cells)
    is_matrix = all(map(is_value, cells)) and any(map(str.isdigit, "".join(rows[0].cells)))
    if is_matrix and start and not is_numbered(rows[0].cells):
        raise UnreadableError(
            f"{label}:{rows[0].line}: this row holds values, and no line above it names all of its "
            f"{len(rows[0].cells)} columns.\nMend the header, or set `delimiter` or `header`."
        )
    return replace(table, has_header=not is_matrix or is_numbered(rows[0].cells))


def is_numbered(header: Sequence[str]) -> bool:
    """pandas heads the columns of a bare array with their numbers."""
    names = [name.strip() for name in header if name.strip()]
    return bool(names) and names == list(map(str, range(len(names))))


def _delimiter(table: Csv) -> str:
    """The one that splits the most rows alike, unless it only occurs inside a table's cells."""
    samples = {one: replace(table, delimiter=one).sample() for one in _DELIMITERS}

    def agreement(delimiter: str) -> int:
        rows = samples[delimiter]
        widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
        most = max(widths.values(), default=0)
        return most if 2 * most > len(rows) or most > 1 else 0

    best = max(_DELIMITERS, key=agreement)
    if not agreement(best):
        return ","
    with_commas = samples[","]
    rows = samples[best]
    if not _is_even(with_commas):
        return best
    if len(with_commas[0].cells) > 1:
        return best if _is_even(rows) and _has_numbers(rows[1:]) else ","
    start = _header_place(rows)
    is_titled = start and _is_set_apart(rows, start) and not all(map(is_value, rows[start].cells))
    return best if _is_even(rows[start:] if is_titled else rows) else ","


def _header_place(rows: Sequence[Row]) -> int:
    """Find the first row below any title. A spreadsheet pads a title with empty cells."""
    widths = Counter(len(row.cells) for row in rows)
    width = max(widths, key=lambda count: (widths[count], count))
    full = [row for row in rows if len(row.cells) == width]
    # pandas leaves its index without a name.
    used = [n for n in range(1, width) if any(row.cells[n].strip() for row in full)]
    if not used:
        return 0

    def could_be_title(cells: list[str]) -> bool:
        ends_early = len(cells) <= used[-1] or not cells[used[-1]].strip()
        return ends_early or any(cells[width:]) or cells[0].startswith("#")

    titles = islice(enumerate(rows), _MAX_TITLE_ROWS)
    start = next((n for n, row in titles if not could_be_title(row.cells)), 0)
    first = rows[0].cells
    header = rows[start].cells
    if not start or len(first) <= used[-1]:  # As it stands, its rows are longer than its header.
        return start
    is_lone = width > 2 and sum(map(bool, first)) <= 1
    names_all = not any(is_value(header[n]) for n in used)
    return start if names_all and (is_lone or _is_set_apart(rows, start)) else 0


def _is_set_apart(rows: Sequence[Row], start: int) -> bool:
    """Whether this row has an empty one above it, or numbers below it."""
    above = rows[start - 1]
    lines = 1 + "".join(above.cells).count("\n")
    is_spaced = rows[start].line > above.line + lines or not any(above.cells)
    return is_spaced or _has_numbers(rows[start + 1 :])


def _has_row_names(rows: Sequence[Row]) -> bool:
    header = rows[0].cells
    body = rows[1:]
    if len(header) < 2 or {len(row.cells) for row in body} != {len(header) + 1}:
        return False
    names = [row.cells[0] for row in body]
    are_counted = names == [str(n + 1) for n in range(len(names))]
    are_names = len(set(names)) == len(names) and not any(map(is_value, names))
    ends_in_values = any(row.cells[-1] for row in body)
    return (are_counted or are_names) and ends_in_values and any(map(is_number, body[0].cells))


def _is_even(rows: Sequence[Row]) -> bool:
    return len({len(row.cells) for row in rows}) == 1


def _has_numbers(rows: Sequence[Row]) -> bool:
    """Whether one of their columns is numbers."""
    columns = zip(*(row.cells for row in rows), strict=False)
    return any(all(map(is_value, column)) and any(map(is_number, column)) for column in columns)
