"""Data frames, which are stored as one array for each column."""

from typing import Any, Callable, Dict, Iterator, List, Tuple

import numpy as np


def is_frame(value: Any) -> bool:
    return hasattr(value, "columns") and hasattr(value, "iloc")


def index_labels(value: Any) -> Any:
    """Give a Series's labels as text, whatever their dtype. None if they only count its rows."""
    if not hasattr(value, "iloc") or not hasattr(value, "index"):
        return None
    labels = [_label(label) for label in value.index]
    return None if labels == list(map(str, range(len(labels)))) else np.array(labels, str)


def _label(label: Any) -> str:
    if isinstance(label, tuple):
        return f"({', '.join(map(_label, label))})"
    is_fraction = isinstance(label, (float, np.floating))
    return f"{label:.12g}" if is_fraction else str(label)


def to_frame(entries: List[Dict[str, Any]], load: Callable[[str], Any]) -> Any:
    import pandas as pd

    columns = {}
    for entry in entries:
        values = load(entry["file"])
        if "categories" in entry:
            categories = load(entry["categories"]).tolist()
            values = pd.Categorical.from_codes(values, categories, entry["ordered"])
        elif "nulls" in entry or values.dtype.kind == "U":
            values = values.astype(object)
            if "nulls" in entry:
                # As pandas.read_csv has it, and as scikit-learn's imputers look for it.
                values[load(entry["nulls"])] = np.nan
        elif values.dtype.kind in "Mm":
            # The one unit that every pandas has, so that a cast to integers gives the same.
            values = values.astype(values.dtype.kind + "8[ns]")
        column = pd.Series(values)
        if entry["timezone"]:
            column = column.dt.tz_localize("UTC").dt.tz_convert(entry["timezone"])
        columns[entry["name"]] = column
    return pd.DataFrame(columns, columns=list(columns))


def from_frame(frame: Any) -> Iterator[Tuple[Dict[str, Any], Dict[str, Any]]]:
    """For each column, what describes it and the arrays that hold it."""
    for name, column in frame.items():
        described = {"name": str(name), "dtype": None, "ordered": False, "timezone": None}
        if column.dtype.name == "category":
            described["ordered"] = bool(column.cat.ordered)
            categories = np.array(column.cat.categories.tolist())
            yield described, {"file": column.cat.codes.values, "categories": categories}
        elif getattr(column.dtype, "tz", None):
            described["timezone"] = str(column.dtype.tz)
            yield described, {"file": column.dt.tz_convert(None).values}
        elif isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
            yield described, {"file": column.values}
        else:
            nulls = column.isna().values
            present = np.array(column[~nulls].tolist())
            values = np.zeros(len(column), present.dtype)
            values[~nulls] = present
            yield described, dict({"file": values}, **({"nulls": nulls} if nulls.any() else {}))
