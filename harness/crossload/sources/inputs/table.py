"""A table as the host decodes it: one array for each column."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from crossload.core.sources import MAX_INPUT_BYTES, TableSettings
from crossload.core.tensors import Array
from crossload.util.errors import UnreadableError
from crossload.util.yaml_nodes import nearest


@dataclass(frozen=True)
class Column:
    # For a category, each row's place among the categories, or -1.
    values: Array
    # Only for strings and booleans. Numbers have NaN, and dates NaT.
    nulls: Array | None = None
    categories: Array | None = None
    ordered: bool = False
    timezone: str | None = None

    def as_category(self) -> "Column":
        if self.categories is not None:
            return self
        present = self.values == self.values if self.nulls is None else ~self.nulls
        categories = np.unique(self.values[present])
        codes = np.where(present, np.searchsorted(categories, self.values), -1)
        return Column(codes.astype(np.int64), categories=categories)


@dataclass(frozen=True)
class Table:
    columns: Mapping[str, Column]

    def apply_settings(self, settings: TableSettings, label: str) -> "Table":
        require_columns(self.columns, settings, label)
        if settings.categories:
            raise UnreadableError(f"{label} has listed categories, which only pandas applies.")
        kept = {
            name: column.as_category() if settings.columns.get(name) == "category" else column
            for name, column in self.columns.items()
            if name not in settings.drop
        }
        if not any(column.values.size for column in kept.values()):
            raise UnreadableError(f"{label} has no rows.")
        return replace(self, columns=kept)

    def matrix(self, label: str) -> Array:
        for name, column in self.columns.items():
            if column.values.dtype.kind not in "biuf" or column.categories is not None:
                raise UnreadableError(
                    f"{label} is given as one array, but its column {name} is not numbers."
                )
        return np.column_stack([column.values for column in self.columns.values()])


def require_columns(names: Collection[str], settings: TableSettings, label: str) -> None:
    for name in (*settings.columns, *settings.drop):
        if name not in names:
            raise UnreadableError(f"{label} has no column {name}. {nearest(name, names)}")


def strings(values: Sequence[str | None], label: str) -> Column:
    texts = [value or "" for value in values]
    # numpy pads every string to the longest, at four bytes a character.
    if 4 * len(texts) * max(map(len, texts), default=0) > MAX_INPUT_BYTES:
        raise UnreadableError(
            f"{label} is over the limit of {MAX_INPUT_BYTES >> 30} GiB as an array. Use fewer rows."
        )
    return Column(np.array(texts, str), _nulls(values))


def booleans(values: Sequence[bool | None]) -> Column:
    return Column(np.array([bool(value) for value in values], bool), _nulls(values))


def _nulls(values: Sequence[object]) -> Array | None:
    return np.array([value is None for value in values]) if None in values else None
