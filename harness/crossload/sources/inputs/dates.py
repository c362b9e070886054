"""The format of a column of dates."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import product
from typing import NamedTuple

from crossload.sources.inputs.numbers import NULLS
from crossload.util.errors import UnreadableError

_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ].+)?")
_DATE_LIKE = re.compile(r"(?=.*\d)\w{1,9}[-./ ]\w{1,9},?[-./ ]\d+( .+)?")
_DAYS = (
    *("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y"),
    *("%Y/%m/%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"),
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


class Dates(NamedTuple):
    # For strptime. None for ISO 8601.
    format: str | None
    # By their text.
    moments: dict[str, datetime]


def read_dates(
    name: str, cells: Sequence[str], lines: Sequence[int], given: str | None, label: str
) -> Dates | None:
    """None unless they are all dates of one format."""
    distinct = [cell for cell in dict.fromkeys(cells) if cell not in NULLS]
    formats: list[str | None] = []
    if given and parse_all(distinct, given):
        formats = [given]
    elif all(map(_ISO.fullmatch, distinct)):
        formats = [None]
    elif all(map(_DATE_LIKE.fullmatch, distinct)):
        formats = [day + time for day, time in product(_DAYS, _TIMES)]
    readings = [Dates(one, moments) for one in formats if (moments := parse_all(distinct, one))]
    if len(readings) > 1:
        for cell in distinct:
            if len({reading.moments[cell] for reading in readings}) > 1:
                raise UnreadableError(
                    f"{label}:{lines[cells.index(cell)]}: {cell} could have the day or the month "
                    f"first.\nSay which, as in `dates: '%d/%m/%Y'`, or keep the text with "
                    f"`columns: {{{name}: string}}`."
                )
    return next(iter(readings), None)


def parse_all(cells: Sequence[str], pattern: str | None) -> dict[str, datetime] | None:
    present = [cell for cell in dict.fromkeys(cells) if cell not in NULLS]
    try:
        if pattern is None:
            return {cell: datetime.fromisoformat(cell) for cell in present}
        return {cell: datetime.strptime(cell, pattern) for cell in present}
    except (ValueError, re.error):
        return None
