"""Turns whatever a model returns into named arrays, and stores them without pickles."""

import json
import os
from typing import Any, Dict, Iterable, Iterator, NamedTuple, Optional, Tuple

import numpy as np

from crossload_worker.sdk import adapters, tables


class Array(NamedTuple):
    values: Any
    # The true dtype, where .npy has none for it.
    dtype: Optional[str] = None
    # The name of the data frame that it is a column of.
    frame: Optional[str] = None
    # What counts besides its values, by kind: the labels of its `index`, and its strings'
    # `trailing NULs`, which numpy drops.
    marks: Optional[Dict[str, Any]] = None
    # FURTHER or SPARE, unless it is a plain output of the model's main call.
    role: Optional[str] = None
    # Arrays that are never compared, and help a report to say what differs.
    notes: Optional[Dict[str, Any]] = None
    # The model does not compute it, so it cannot stand for the model.
    is_incidental: bool = False


class Noted:
    """An output with its notes, as a runner returns it."""

    def __init__(self, values: Any, notes: Dict[str, Any]) -> None:
        self.values = values
        self.notes = notes


class Incidental:
    """Outputs that the model does not compute, such as its input's tokens."""

    def __init__(self, value: Any) -> None:
        self.value = value


Named = Dict[str, Array]
FURTHER = "further"
SPARE = "spare"
_SCALARS = (bool, int, float, complex, str, bytes, np.generic)


def flatten(result: Any) -> Named:
    named: Named = {}
    labels: Dict[Optional[str], Any] = {}
    for name, value, frame in _walk(result, "", None):
        if isinstance(value, Incidental):
            for key, array in flatten({name: value.value}).items():
                add(named, key, array._replace(is_incidental=True))
            continue
        notes = None
        if isinstance(value, Noted):
            value, notes = value.values, value.notes
        # A frame's columns share their index.
        if frame is None or frame not in labels:
            labels[frame] = tables.index_labels(value)
        marks = {"index": labels[frame], "trailing NULs": _trailing_nuls(value)}
        found = {kind: values for kind, values in marks.items() if values is not None}
        add(named, name, convert(value, name)._replace(frame=frame, marks=found, notes=notes))
    return named


def leaves(value: Any) -> Iterator[Tuple[str, Any]]:
    return ((name, leaf) for name, leaf, _ in _walk(value, "", None))


def _walk(value: Any, name: str, frame: Optional[str]) -> Iterator[Tuple[str, Any, Optional[str]]]:
    """A bare array is named `output`. Nested keys and indexes are joined with dots."""
    if hasattr(value, "items") and hasattr(value, "keys") and getattr(value, "ndim", 2) == 2:
        children = list(value.items())  # A mapping, or a data frame's columns.
    elif isinstance(value, (list, tuple)) and not _holds_scalars(value):
        children = list(enumerate(value))
    else:
        yield name or "output", value, frame
        return
    frame = (name or "output") if tables.is_frame(value) else None
    for key, child in children:
        yield from _walk(child, f"{name}.{key}" if name else str(key), frame)


def add(named: Named, name: str, array: Array) -> None:
    if name in named:
        raise ValueError(f"two outputs are both named {name!r}.")
    named[name] = array


def convert(value: Any, name: str) -> Array:
    """A copy, since the model may reuse its buffer."""
    values, dtype = adapters.to_numpy(value)
    if isinstance(values, np.ma.MaskedArray):
        raise TypeError(f"{name!r} is a masked array. Give its data and its mask apart.")
    if hasattr(values, "toarray"):
        values = values.toarray()
    is_whole = isinstance(values, (list, tuple)) and values and type(values[0]) is int
    if is_whole and np.array(values).dtype.kind == "f":
        raise TypeError(f"{name!r} has integers that no one dtype holds. Give them as strings.")
    values = np.array(values, order="C")
    if values.dtype.name == "bfloat16":
        return Array(values.astype("float32"), "bfloat16")
    if values.dtype.kind in "OT":
        for kind in (str, bytes):
            if all(isinstance(item, kind) for item in values.flat):
                return Array(np.array(values.tolist(), kind))
    if values.dtype.kind not in "biufcSUMm":
        what = f"an array of {values.dtype}" if values.ndim else type(value).__name__
        raise TypeError(f"{name!r} is {what}, not an array of numbers, booleans, dates or strings.")
    return Array(values, dtype)


def save(named: Named, folder: str) -> None:
    def item(name: str, array: Array) -> Tuple[Any, Any]:
        entry: Dict[str, Any] = {"name": name, "dtype": array.dtype}
        if array.marks is not None:
            entry.update(frame=array.frame, marks=list(array.marks))
        if array.role:
            entry.update(role=array.role)
        if array.is_incidental:
            entry.update(incidental=True)
        if array.notes:
            entry.update(notes=list(array.notes))
        return entry, dict(array.marks or {}, file=array.values, **(array.notes or {}))

    _save((item(name, array) for name, array in named.items()), folder, {})


def save_table(frame: Any, folder: str) -> None:
    _save(tables.from_frame(frame), folder, {"table": True})


def load(folder: str) -> Any:
    """A dict of arrays, or a data frame."""

    def read(name: str) -> Any:
        return np.load(os.path.join(folder, name), allow_pickle=False)

    with open(os.path.join(folder, "index.json"), encoding="utf-8") as file:
        index = json.load(file)
    if index.get("table"):
        return tables.to_frame(index["arrays"], read)
    return {entry["name"]: read(entry["file"]) for entry in index["arrays"]}


def _save(items: Iterable[Tuple[Any, Any]], folder: str, head: Dict[str, Any]) -> None:
    # Names can hold any character, so the files are numbered.
    os.makedirs(folder)
    index = []
    # Each array with its file, by its id.
    saved: Dict[int, Tuple[Any, str]] = {}
    for number, (entry, files) in enumerate(items):
        for key, values in files.items():
            if key == "file" or id(values) not in saved:
                name = f"{number}.npy" if key == "file" else f"{number}.{key}.npy"
                np.save(os.path.join(folder, name), values, allow_pickle=False)
                saved[id(values)] = values, name
            entry[key] = saved[id(values)][1]
        index.append(entry)
    with open(os.path.join(folder, "index.json"), "w", encoding="utf-8") as file:
        json.dump({"schema": 1, **head, "arrays": index}, file, indent=1)


def _trailing_nuls(value: Any) -> Any:
    """How many each string ends in, if any does."""
    if isinstance(value, (str, bytes)):
        items = [value]
    elif isinstance(value, (list, tuple)):
        items = list(value)
    elif getattr(getattr(value, "dtype", None), "kind", "") == "O":
        items = list(np.ravel(value))
    else:
        return None
    counts = [
        len(item) - len(item.rstrip("\0") if isinstance(item, str) else item.rstrip(b"\0"))
        for item in items
        if isinstance(item, (str, bytes))
    ]
    return np.array(counts, "int64") if any(counts) else None


def _holds_scalars(items: Any) -> bool:
    """Scalars of one type, which numpy can hold in one array with nothing lost."""
    return all(isinstance(item, _SCALARS) and type(item) is type(items[0]) for item in items)
