"""Inputs of any form as a matrix of numbers, and back.

A column of numbers holds its own values. Any other holds places in a list of values. NaN stands
for a missing value in both.
"""

from typing import Any, Dict, List, Optional, Sequence

import numpy as np

from crossload_worker.sdk import rows, tables

# It sorts after most names, so it shifts no other category's code.
UNKNOWN = "~unknown"
_MOST_VALUES = 2000


class Column:
    """`seen` has the values of the sample, `choices` all that it may hold if they are few, and
    `odd` an unknown and a missing value, as far as its dtype can hold them."""

    def __init__(self, sample: Any, known: Sequence[Any], is_made_up: bool) -> None:
        self._sample = sample
        self.dtype = sample.dtype
        self.is_number = isinstance(self.dtype, np.dtype) and self.dtype.kind in "biuf"
        self.choices: Optional[Any] = None
        self.odd: List[float] = []
        known = [value for value in known if value is not None and value == value]
        if self.is_number:
            self._read_numbers([value for value in known if not isinstance(value, str)])
        else:
            self._read_values(known, is_made_up)
        if is_made_up and self.choices is not None:
            self.seen: Any = np.where(
                np.isin(self.seen, self.choices), self.seen, np.resize(self.choices, len(sample))
            )

    def _read_numbers(self, known: Sequence[Any]) -> None:
        self.seen = np.asarray(self._sample, float)
        if self.dtype.kind == "b":
            self.choices = np.array([0.0, 1.0])
        elif known:
            self.choices = np.unique(self.fit(np.array(known, float)))
            self.odd.append(float(self.fit(self.choices[-1:] + 1)[0]))
        if self.dtype.kind == "f":
            self.odd.append(np.nan)

    def _read_values(self, known: Sequence[Any], is_made_up: bool) -> None:
        is_category = self.dtype.name == "category"
        cells = list(self._sample)
        own = list(self._sample.cat.categories) if is_category else cells
        own = [value for value in own if value is not None and value == value]
        is_text = all(isinstance(value, str) for value in own)
        known = [v for v in known if isinstance(v, str) == is_text]
        if is_made_up and known and not is_category:
            own = []
        self._values = list(dict.fromkeys([*own, *known] if is_category else [*known, *own]))
        places = {value: place for place, value in enumerate(self._values)}
        self.seen = np.array([places.get(cell, np.nan) for cell in cells], float)
        self.choices = np.arange(float(min(len(places), _MOST_VALUES)))
        self._known_count = len(places)
        if is_text and UNKNOWN not in places:
            self._values.append(UNKNOWN)
        elif is_category and self._sample.cat.categories.dtype.kind in "iu":
            self._values.append(max(self._values) + 1)
        self.odd = list(map(float, range(len(places), len(self._values))))
        if hasattr(self._sample, "iloc"):
            self.odd.append(np.nan)

    def fit(self, values: Any) -> Any:
        """Round numbers to what its dtype holds."""
        if self.dtype.kind in "iu":
            limits = np.iinfo(self.dtype)
            return np.clip(np.round(values), max(limits.min, -(2**53)), min(limits.max, 2**53))
        return values.astype(self.dtype).astype(float)

    def build(self, values: Any) -> Any:
        if self.is_number:
            return self.fit(values).astype(self.dtype)
        places = np.where(np.isnan(values), -1, values).astype(int)
        if not hasattr(self._sample, "iloc"):
            return np.array(self._values)[places]
        import pandas as pd

        if self.dtype.name == "category":
            # A model may refuse a category that is merely listed.
            listed = self._values[: max(self._known_count, places.max() + 1)]
            return pd.Categorical.from_codes(places, listed, self._sample.cat.ordered)
        return pd.Series(np.array([*self._values, np.nan], object)[places], dtype=self.dtype)


class Table:
    """The columns of a sample of inputs: a frame, or arrays whose first axis counts rows."""

    def __init__(self, sample: Any, known: Dict[Any, Sequence[Any]], is_made_up: bool) -> None:
        self._names = list(sample)
        self._shapes: Optional[List[Any]] = None
        if tables.is_frame(sample):
            found = [(name, sample[name].iloc[:_MOST_VALUES]) for name in sample]
        else:
            self._shapes = [values.shape[1:] for values in sample.values()]
            found = [
                (name, column)
                for name, values in sample.items()
                for column in values[:_MOST_VALUES].reshape(min(len(values), _MOST_VALUES), -1).T
            ]
        self.columns = []
        for place, (name, values) in enumerate(found):
            # LightGBM writes a space in a name as an underscore.
            keys = [key for key in (name, str(name).replace(" ", "_"), place) if key in known]
            self.columns.append(Column(values, known[keys[0]] if keys else (), is_made_up))
        self.seen = np.column_stack([column.seen for column in self.columns])

    def build(self, matrix: Any) -> Any:
        first = self.columns[0]
        if self._shapes and len(self._shapes) == 1 and first.is_number:
            # One cast is much quicker than one for each of many columns.
            return {self._names[0]: first.build(matrix).reshape(len(matrix), *self._shapes[0])}
        built = [column.build(values) for column, values in zip(self.columns, matrix.T)]
        if self._shapes is None:
            return rows.frame(dict(zip(self._names, built)))
        arrays = {}
        for name, shape in zip(self._names, self._shapes):
            width = int(np.prod(shape))
            own, built = built[:width], built[width:]
            arrays[name] = np.column_stack(own).reshape(len(matrix), *shape)
        return arrays

    def vary(self, row: Any, place: int, values: Any) -> Any:
        """Repeat a row, with each of some values in one column."""
        matrix = np.tile(row, (len(values), 1))
        matrix[:, place] = values
        return matrix
