"""Rows made from a model of tables: for its trees, its categories and its missing values."""

from typing import Any, Callable, Dict, Iterator

import numpy as np

from crossload_worker.sdk.trees.columns import Table
from crossload_worker.sdk.trees.coverage import Coverage, unrecorded
from crossload_worker.sdk.trees.front import Front
from crossload_worker.sdk.trees.search import Search

# The columns that get a row with a missing value to themselves, and a column's categories.
_MOST_COLUMNS = 100
_MOST_CATEGORIES = 1000


class Probes:
    """A runner's `probes`.

    `synthesize` makes inputs of the right form, and `call` raises if the model does not take some.
    `categories` gives those that it knows, by a column's name or number.
    """

    def __init__(
        self,
        coverage: Coverage,
        synthesize: Callable[[Any], Any],
        call: Callable[[Any], Any],
        categories: Callable[[], Dict[Any, Any]] = dict,
    ) -> None:
        self.coverage, self.synthesize, self.call = coverage, synthesize, call
        self.categories = categories

    def __call__(self, random: Any, given: Any) -> Any:
        sample = self.synthesize(random) if given is None else given
        forest = self.coverage.forest()
        known = {**(forest.categories() if forest else {}), **self.categories()}
        table = Table(sample, known, given is None)
        with unrecorded():
            if forest and forest.width:
                rows = Search(Front(forest, table, random), random).run()
            else:
                rows = table.seen if given is None else table.seen[:1]
            return table.build(np.vstack([rows, *self._variations(table, rows)]))

    def _variations(self, table: Table, rows: Any) -> Iterator[Any]:
        """Give rows with each category, and then with an unknown one or a missing value."""
        bases = [rows[place % min(len(rows), 32)] for place in range(len(table.columns))]
        for place, column in enumerate(table.columns):
            if column.choices is not None:
                absent = np.setdiff1d(column.choices, rows[:, place])
                yield table.vary(bases[place], place, absent[:_MOST_CATEGORIES])
        for place, column in enumerate(table.columns[:_MOST_COLUMNS]):
            for value in column.odd:
                row = table.vary(bases[place], place, [value])
                # A refused row is dropped later, but a dtype would go on listing its category.
                is_harmless = value == value and column.dtype.name != "category"
                if is_harmless or self._takes(table.build(row)):
                    yield row

    def _takes(self, inputs: Any) -> bool:
        try:
            self.call(inputs)
        except Exception:
            return False
        return True
