"""Tables, as this environment's pandas reads them."""

from typing import Any, Dict, List, Optional, Sequence, Set

import numpy as np

from crossload_worker.base import scope
from crossload_worker.sdk import rows
from crossload_worker.sdk.signatures import InputError


def read(path: str, entry: Dict[str, Any], as_text: Sequence[str] = ()) -> Any:
    """pandas gives the types, and then the case's `columns` apply."""
    import pandas as pd

    texts = dict.fromkeys([*entry.get("text", []), *as_text], str)
    typing = {"dtype": texts} if texts else {}
    if entry["kind"] == "parquet":
        frame = pd.read_parquet(path)
    elif entry["kind"] == "feather":
        frame = pd.read_feather(path)
    elif entry["kind"] == "jsonl":
        with open(path, encoding="utf-8") as file:
            frame = pd.read_json(file, lines=True, **typing)
    else:
        frame = pd.read_csv(path, **entry["options"], **typing)
    for name, kind in entry["columns"].items():
        if kind == "category":
            listed = entry.get("categories", {})
            frame[name] = _as_category(frame[name], listed.get(name) or listed.get(name.strip()))
        elif kind == "number":
            frame[name] = pd.to_numeric(frame[name])
        elif kind == "date":
            frame[name] = pd.to_datetime(frame[name], format=entry["dates"][name])
    return frame.drop(list(entry["drop"]), axis=1) if entry["drop"] else frame


def _as_category(column: Any, listed: Optional[List[str]]) -> Any:
    """`listed` has the categories in the order of their codes."""
    import pandas as pd

    if not listed:
        return column.astype("category")
    values = pd.Series(np.asarray(column), column.index)
    categories = pd.to_numeric(listed) if values.dtype.kind in "iuf" else listed
    if rows.holds_none(values, categories):
        rows.note_unknown([column.name])
    return pd.Categorical(values.where(values.isin(categories)), categories)


def as_matrix(frame: Any) -> Any:
    for name, column in frame.items():
        if column.dtype.kind not in "biuf":
            raise InputError(
                f"the table is given as one array, but its column {name} is not numbers."
            )
    return np.column_stack([np.asarray(column) for _, column in frame.items()])


def misread_columns(
    path: str, entry: Dict[str, Any], known: Dict[str, Optional[Set[str]]]
) -> List[str]:
    """Find the columns that pandas takes for numbers, and the model knows as text."""
    if not known or entry["kind"] != "csv":
        return []
    frame = read(path, entry)
    free = [name for name in known if name in frame and name not in entry["columns"]]
    numeric = [name for name in free if frame[name].dtype.kind in "biuf"]
    texts = read(path, entry, numeric) if numeric else frame
    # An encoder may stand behind a step that turns numbers into labels of its own.
    return [n for n in numeric if known[n] is None or set(texts[n]) & (known[n] or set())]


def describe_changes(own: Any, theirs: Any) -> str:
    """How the host's frame differs from pandas's. It names columns, and never a value."""
    names = {str(name).strip(): name for name in own.columns}

    def is_retyped(name: str) -> bool:
        if names.get(name) != name or own[name].dtype.kind != theirs[name].dtype.kind:
            return True
        if own[name].dtype.kind != "O":
            return False
        return set(map(repr, own[name].dropna())) != set(map(repr, theirs[name].dropna()))

    def has_other_nulls(name: str) -> bool:
        mine, other = own[name][own[name].isnull()], theirs[name][theirs[name].isnull()]
        return bool(len(mine) and len(other)) and set(map(repr, mine)) != set(map(repr, other))

    kinds = {"M": "dates", "O": "text", "b": "booleans"}
    retyped = [
        f"{name} as {kinds.get(theirs[name].dtype.kind, 'numbers')}"
        for name in filter(is_retyped, theirs.columns)
    ]
    dropped = [name for name in names if name not in theirs.columns]
    changes = []
    if retyped:
        changes.append(f"typed {scope.listing(retyped, 30)}")
    # pandas reads a null among Parquet's strings as None, which an encoder tells from NaN.
    nulled = [name for name in theirs.columns if not is_retyped(name) and has_other_nulls(name)]
    if nulled:
        changes.append(f"made NaN of the nulls in {scope.listing(nulled)}")
    if dropped:
        changes.append(f"dropped the columns {scope.listing(dropped)}")
    if len(own) != len(theirs):
        changes.append(f"dropped {len(own) - len(theirs)} rows that are empty or repeat the header")
    return ", and ".join(changes)
