"""A batch of probes on the host: read from an artifact, made simpler, and saved as an input."""

import csv
import json
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice
from pathlib import Path
from typing import Any, Self

import numpy as np

from crossload.core.tensors import Array

# A row with more values than this is an image or a signal, of which no value counts alone.
_MAX_VALUES = 2000
_MAX_CANDIDATES = 1500
_MAX_TEXTS = 16


@dataclass(frozen=True)
class Rows:
    """A table's columns, where None is a missing value, or arrays whose first axis is the rows."""

    arrays: Mapping[str, Array]
    is_table: bool

    @classmethod
    def load(cls, folder: Path) -> Self:
        def read(name: str) -> Array:
            values: Array = np.load(folder / Path(name).name, allow_pickle=False)
            return values

        def decode(entry: Mapping[str, Any]) -> Array:
            values = read(entry["file"])
            if "categories" in entry:
                return np.array([*read(entry["categories"]).tolist(), None], object)[values]
            if "nulls" in entry:
                values = values.astype(object)
                values[read(entry["nulls"])] = None
            return values

        index = json.loads((folder / "index.json").read_bytes())
        return cls({e["name"]: decode(e) for e in index["arrays"]}, bool(index.get("table")))

    def __len__(self) -> int:
        return next((len(values) for values in self.arrays.values() if values.ndim), 0)

    def take(self, rows: Sequence[int]) -> Self:
        whole = (len(self),)
        taken = {n: v[list(rows)] if v.shape[:1] == whole else v for n, v in self.arrays.items()}
        return replace(self, arrays=taken)

    @property
    def text(self) -> str | None:
        """Where it is one text and nothing else."""
        first, *others = self.arrays.values()
        value = first.flat[0] if first.size == 1 and not others else None
        return str(value) if isinstance(value, str) else None

    @property
    def suffixes(self) -> list[str]:
        """The kinds of file that can hold it. The easiest to read is first, and the surest last."""
        if self.is_table:
            return [".csv"]
        first, *others = self.arrays.values()
        if self.text and self.text.strip() and self.text.isprintable():
            return [".txt", ".npz"]
        is_matrix = not others and first.ndim == 2 and first.dtype.kind == "f"
        return [".csv", ".npz"] if is_matrix and first.shape[1] <= _MAX_VALUES else [".npz"]

    def save(self, path: Path) -> None:
        if path.suffix == ".txt":
            path.write_text(f"{self.text}\n", "utf-8")
        elif path.suffix == ".npz":
            _save_arrays(self.arrays, path)
        else:
            columns = self.arrays
            if not self.is_table:
                (matrix,) = self.arrays.values()
                columns = {f"x{number}": column for number, column in enumerate(matrix.T)}
            with path.open("w", encoding="utf-8", newline="") as file:
                cells = zip(*(map(_as_cell, column) for column in columns.values()), strict=True)
                csv.writer(file).writerows([list(columns), *cells])


def simplify(row: Rows) -> Rows | None:
    """Make simpler rows out of one, the simplest first. None if there are none."""
    if row.text is not None:
        ((name, values),) = row.arrays.items()
        texts = np.array(_shorter_texts(row.text)).reshape(-1, *values.shape[1:])
        return replace(row, arrays={name: texts}) if len(texts) else None
    numbers = {n: v for n, v in row.arrays.items() if v.dtype.kind in "if" and v.shape[:1] == (1,)}
    # Whole numbers in an array are ids or masks, in which a zero is no simpler than the rest.
    numbers = {n: v for n, v in numbers.items() if row.is_table or v.dtype.kind == "f"}
    if not 0 < sum(values.size for values in numbers.values()) <= _MAX_VALUES:
        return None
    own = np.concatenate([values.ravel() for values in numbers.values()]).astype(float)
    simpler = _simpler_numbers(own)
    if not len(simpler):
        return None
    arrays = dict(row.take([0] * len(simpler)).arrays)
    start = 0
    for name, values in numbers.items():
        part = simpler[:, start : start + values.size].reshape(-1, *values.shape[1:])
        arrays[name] = part.astype(values.dtype)
        start += values.size
    return replace(row, arrays=arrays)


def _simpler_numbers(own: Array) -> Array:
    """Keep few of the values, with zeros for the rest, and each as round as will do."""
    forms = [np.array([float(f"{value:.{digits}g}") for value in own]) for digits in (1, 3)]
    found: dict[bytes, Array] = {}
    for kept in islice(_subsets(np.flatnonzero(own).tolist()), _MAX_CANDIDATES // 3):
        for form in (*forms, own):
            candidate = np.zeros_like(own)
            candidate[kept] = form[kept]
            found.setdefault(candidate.tobytes(), candidate)
    found.pop(own.tobytes(), None)
    return np.array(list(found.values()))


def _subsets(places: list[int]) -> Iterator[list[int]]:
    """The smallest first: all of them where they are few, and else a sample of each size."""
    random = np.random.RandomState(0)
    if len(places) <= 8:
        for size in range(len(places) + 1):
            yield from map(list, combinations(places, size))
        return
    yield []
    yield from ([place] for place in places[:200])
    for size in np.linspace(2, len(places) - 1, 290).astype(int):
        yield random.choice(places, size, replace=False).tolist()
    yield places


def _shorter_texts(text: str) -> list[str]:
    """Its odd characters, its words, and its halves and quarters from either end."""
    odd = [f"a{c}b" if not c.strip() else c for c in text if not (c.isascii() and c.isalnum())]
    sizes = [len(text) * eighths // 8 for eighths in (2, 4, 6, 7)]
    ends = [part for size in sizes if size for part in (text[:size], text[-size:])]
    small = list(dict.fromkeys([*re.findall(r"[^ ]+", text), *odd]))[: _MAX_TEXTS - len(ends)]
    return sorted((t for t in dict.fromkeys([*small, *ends]) if len(t) < len(text)), key=len)


def _as_cell(value: Any) -> str:
    if value is None or value != value:
        return "NaN"
    return repr(float(value)) if isinstance(value, float | np.floating) else str(value)


def _save_arrays(arrays: Mapping[str, Array], path: Path) -> None:
    """numpy.savez takes the names as keywords, among its own."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, values in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, values, allow_pickle=False)
