"""Turns whatever a model returns into named arrays, and stores them without pickles."""

import json
import os
from typing import Any, Dict, Iterable, Iterator, NamedTuple, Optional, Tuple

import numpy as np

from crossload_worker import frameworks, tables


class Array(NamedTuple):
    values: Any
    # The true dtype, where .npy has none for it.
    dtype: Optional[str] = None


Named = Dict[str, Array]
_SCALARS = (bool, int, float, complex, str, bytes, np.generic)


def flatten(result: Any) -> Named:
    named: Named = {}
    for name, value in leaves(result):
        add(named, name, convert(value, name))
    return named


def leaves(value: Any, name: str = "") -> Iterator[Tuple[str, Any]]:
    """A bare array is named `output`. Nested keys and indexes are joined with dots."""
    if hasattr(value, "items") and hasattr(value, "keys") and getattr(value, "ndim", 2) == 2:
        children = list(value.items())  # A mapping, or a data frame's columns.
    elif isinstance(value, (list, tuple)) and not _holds_scalars(value):
        children = list(enumerate(value))
    else:
        yield name or "output", value
        return
    for key, child in children:
        yield from leaves(child, f"{name}.{key}" if name else str(key))


def add(named: Named, name: str, array: Array) -> None:
    if name in named:
        raise ValueError(f"two outputs are both named {name!r}.")
    named[name] = array


def convert(value: Any, name: str) -> Array:
    """A copy, since the model may reuse its buffer."""
    values, dtype = frameworks.to_numpy(value)
    if isinstance(values, np.ma.MaskedArray):
        raise TypeError(f"{name!r} is a masked array. Give its data and its mask apart.")
    if hasattr(values, "toarray"):
        values = values.toarray()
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
    columns = (({"name": n, "dtype": a.dtype}, {"file": a.values}) for n, a in named.items())
    _save(columns, folder, {})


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
    for number, (entry, files) in enumerate(items):
        for key, values in files.items():
            entry[key] = f"{number}.npy" if key == "file" else f"{number}.{key}.npy"
            np.save(os.path.join(folder, entry[key]), values, allow_pickle=False)
        index.append(entry)
    with open(os.path.join(folder, "index.json"), "w", encoding="utf-8") as file:
        json.dump({"schema": 1, **head, "arrays": index}, file, indent=1)


def _holds_scalars(items: Any) -> bool:
    """Scalars of one type, which numpy can hold in one array with nothing lost."""
    return all(isinstance(item, _SCALARS) and type(item) is type(items[0]) for item in items)
