"""Gives the columns of a CSV file their types: numbers, booleans, dates or strings."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import product
from typing import NoReturn

import numpy as np

from crossload.errors import UnreadableError
from crossload.sources.inputs.table import Column, booleans, strings
from crossload.sources.values import TableSettings

# What pandas.read_csv takes for a missing value, as the model was probably trained through it.
_NULLS = {"", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "-nan", "NULL", "null"}
_BOOLEANS = {"true": True, "false": False}
_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_NUMBERS = {
    mark: re.compile(
        rf"[-+\N{{MINUS SIGN}}]?(inf(inity)?|(?=[{mark}]?\d)"
        rf"(\d*|[1-9]\d{{0,2}}([{group}{_SPACES}]\d{{3}})+)([{mark}]\d*)?(e[-+]?\d+)?)",
        re.IGNORECASE | re.ASCII,
    )
    for mark, group in (".,", ",.")
}
# A postcode or an account number, which would lose its zeros.
_CODE = re.compile(r"0\d+")
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ].+)?")
_DATE_LIKE = re.compile(r"(?=.*\d)\w{1,9}[-./ ]\w{1,9},?[-./ ]\d+( .+)?")
_DAYS = (
    *("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y"),
    *("%Y/%m/%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"),
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")

_Cells = Sequence[str | None]


@dataclass(frozen=True)
class Context:
    label: str
    # The line of each row.
    lines: Sequence[int]
    delimiter: str
    settings: TableSettings

    def fail(self, column: _Cells, cell: str, message: str) -> NoReturn:
        raise UnreadableError(f"{self.label}:{self.lines[column.index(cell)]}: {message}")


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in _NUMBERS.values())


def is_value(cell: str) -> bool:
    """Whether it could not be a column's name."""
    return cell in _NULLS or is_number(cell)


def typed(texts: Mapping[str, Sequence[str]], context: Context) -> dict[str, Column]:
    columns = {name: [None if c in _NULLS else c for c in cells] for name, cells in texts.items()}
    settings = context.settings
    # A column that is dropped or declared as text has no say in how numbers are written.
    texts_only = {*settings.drop, *(n for n, kind in settings.columns.items() if kind == "string")}
    numeric = [c for name, c in columns.items() if name not in texts_only and _is_numeric(c)]
    decimal = settings.decimal or _decimal_mark(numeric, context)
    return {
        name: strings(cells, f"the column {name} of {context.label}")
        if name in texts_only
        else _column(name, cells, decimal, context)
        for name, cells in columns.items()
    }


def _is_numeric(cells: _Cells) -> bool:
    """Nearly all of it is numbers, so what is not is more likely a slip than a value."""
    present = [cell for cell in cells if cell]
    others = sum(not is_number(cell) for cell in present)
    return not others or (others <= max(1, len(present) // 10) and len(present) > 2 * others)


def _decimal_mark(columns: Sequence[_Cells], context: Context) -> str:
    """One for the whole file, from any number that can be read in only one way."""
    evidence: dict[str, tuple[_Cells, str]] = {}
    for column in columns:
        for cell in dict.fromkeys(cell for cell in column if cell and ("," in cell or "." in cell)):
            marks = "".join(mark for mark, pattern in _NUMBERS.items() if pattern.fullmatch(cell))
            # Where commas or tabs separate the fields, nobody means 1.234 for a thousand.
            plain = marks == ".," and "," not in cell and context.delimiter != ";"
            evidence.setdefault("plain" if plain else marks, (column, cell))
    if "." in evidence and "," in evidence and context.delimiter == ";":
        said = f"{evidence[','][1]} has a decimal comma, and {evidence['.'][1]} a decimal point."
        context.fail(*evidence[","], f"{said}\nWrite all numbers in one way.")
    if mark := next((mark for mark in (".", ",", "plain") if mark in evidence), None):
        return "," if mark == "," else "."
    if ".," in evidence:
        said = f"{evidence['.,'][1]} could have a decimal mark or a thousands separator."
        context.fail(*evidence[".,"], f'{said}\nSay which with `decimal: ","` or `decimal: "."`.')
    return "."


def _column(name: str, cells: _Cells, decimal: str, context: Context) -> Column:
    present, declared = [cell for cell in cells if cell], context.settings.columns.get(name)
    is_code = any(map(_CODE.fullmatch, present))
    if declared == "number" or (declared != "date" and not is_code and _is_numeric(cells)):
        odd = next((cell for cell in present if not _NUMBERS[decimal].fullmatch(cell)), None)
        if odd is None:
            return Column(_numbers(cells, decimal))
        if declared != "category":
            context.fail(
                cells,
                odd,
                f"`{odd[:80]}` is not a number like the rest of the column {name}.\n"
                f"Mend or empty that cell, or set `columns: {{{name}: string}}`.",
            )
    if all(cell.lower() in _BOOLEANS for cell in present):
        return booleans([_BOOLEANS[cell.lower()] if cell else None for cell in cells])
    if declared != "category" and (dates := _dates(name, cells, context)):
        return dates
    if declared == "date":
        said = f"the column {name} is not all dates. Give their format, as in `dates: '%d/%m/%Y'`."
        context.fail(cells, present[0], said)
    return strings(cells, f"the column {name} of {context.label}")


def _numbers(cells: _Cells, decimal: str) -> np.ndarray:
    group = "," if decimal == "." else "."
    plain = str.maketrans({decimal: ".", "\N{MINUS SIGN}": "-", **dict.fromkeys(group + _SPACES)})
    texts = [cell.translate(plain) if cell else "nan" for cell in cells]
    with suppress(ValueError, OverflowError):
        return np.array(list(map(int, texts)), np.int64)
    return np.array(list(map(float, texts)), np.float64)


def _dates(name: str, cells: _Cells, context: Context) -> Column | None:
    distinct, given = list(dict.fromkeys(filter(None, cells))), context.settings.dates
    readings = []
    if given and (reading := _parsed(distinct, partial(_strptime, given))):
        readings = [reading]
    elif all(map(_ISO.fullmatch, distinct)):
        readings = list(filter(None, [_parsed(distinct, datetime.fromisoformat)]))
    elif all(map(_DATE_LIKE.fullmatch, distinct)):
        parsers = (partial(_strptime, day + time) for day, time in product(_DAYS, _TIMES))
        readings = list(filter(None, (_parsed(distinct, parse) for parse in parsers)))
    if not readings:
        return None
    if unclear := next((c for c in distinct if len({r[c] for r in readings}) > 1), None):
        context.fail(
            cells,
            unclear,
            f"{unclear} could have the day or the month first.\nSay which, as in "
            f"`dates: '%d/%m/%Y'`, or keep the text with `columns: {{{name}: string}}`.",
        )
    zoned = any(moment.tzinfo for moment in readings[0].values())
    in_utc = {
        cell: moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
        for cell, moment in readings[0].items()
    }
    values = np.array([in_utc[cell] if cell else "NaT" for cell in cells], "datetime64[us]")
    return Column(values, timezone="UTC" if zoned else None)


def _strptime(pattern: str, text: str) -> datetime:
    return datetime.strptime(text, pattern)


def _parsed(texts: Sequence[str], parse: Callable[[str], datetime]) -> dict[str, datetime] | None:
    try:
        return {text: parse(text) for text in texts}
    except (ValueError, re.error):
        return None
