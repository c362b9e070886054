"""Makes outputs of what a service answers with, which is seldom an array."""

import datetime
import decimal
import enum
import inspect
import pathlib
import uuid
from typing import Any

import numpy as np

from crossload_worker.sdk import tables

_TIMES = (datetime.date, datetime.time, datetime.timedelta)
_AS_TEXT = (*_TIMES, decimal.Decimal, uuid.UUID, pathlib.PurePath)


def simplify(result: Any) -> Any:
    """Give records as columns, and as text what JSON would hold as text or null."""
    if result is None or isinstance(result, (*_AS_TEXT, enum.Enum)):
        return str(result)
    if tables.is_frame(result):
        if any(_is_nested(column) for _, column in result.items()):
            return {name: simplify(column) for name, column in result.items()}
        return result.apply(simplify) if len(result) else result
    if hasattr(result, "iloc") and _is_nested(result):
        return simplify([cell.tolist() if hasattr(cell, "tolist") else cell for cell in result])
    if hasattr(result, "iloc") and result.dtype.kind == "O":
        return result.astype(object).where(result.notnull(), "None").map(str)
    if isinstance(result, np.ndarray) and result.dtype.kind == "O":
        return simplify(result.tolist())
    if isinstance(result, (set, frozenset)):
        return sorted(map(repr, result))
    if inspect.isgenerator(result) or isinstance(result, (map, zip, filter, range)):
        return simplify(list(result))
    if hasattr(result, "_asdict"):
        return simplify(result._asdict())
    if isinstance(result, (list, tuple)):
        return _as_columns([simplify(item) for item in result])
    if isinstance(result, dict):
        return {key: simplify(value) for key, value in result.items()}
    # Those of a dataclass, and of a pydantic model.
    for attribute in ("__dataclass_fields__", "model_fields", "__fields__"):
        fields = getattr(type(result), attribute, None)
        if fields:
            return {name: simplify(getattr(result, name)) for name in fields}
    return result


def _is_nested(column: Any) -> bool:
    """Text will not do for such cells: numpy rounds an array that it prints, and shortens it."""
    cells = column if column.dtype.kind == "O" else ()
    return any(isinstance(c, (list, tuple, dict)) or getattr(c, "ndim", 0) for c in cells)


def _as_columns(rows: Any) -> Any:
    are_records = bool(rows) and all(isinstance(row, dict) for row in rows)
    if are_records and rows[0] and all(row.keys() == rows[0].keys() for row in rows):
        return {key: _as_columns([row[key] for row in rows]) for key in rows[0]}
    are_vectors = bool(rows) and all(isinstance(row, list) and row for row in rows)
    if are_vectors and len(set(map(len, rows))) == 1:
        kinds = {type(value) for row in rows for value in row}
        if kinds in ({float}, {int}, {str}):
            return np.array(rows)
    return rows
