"""Inputs for models of tables, which take one frame or one matrix."""

from typing import Any, Dict, List, Optional, Sequence, Tuple

import numpy as np

from crossload_worker.base import scope
from crossload_worker.sdk import tables
from crossload_worker.sdk.signatures import InputError

# How many rows are made up.
COUNT = 64
# Where a feature's values lie, if that is known.
Range = Optional[Tuple[float, float]]


def arrange(inputs: Any, names: Optional[Sequence[str]]) -> Any:
    """With the columns that the model was fitted on, if it knows them, and in that order."""
    if not tables.is_frame(inputs):
        if len(inputs) == 1 and not (names and list(names) == list(inputs)):
            return next(iter(inputs.values()))
        if not names or not _has_pandas():
            return np.column_stack([inputs[name] for name in names or inputs])
        inputs = frame({name: np.ravel(values) for name, values in inputs.items()})
    if not names:
        return inputs
    # LightGBM writes a space in a name as an underscore.
    present = {str(name).replace(" ", "_"): name for name in inputs.columns}
    present.update((name, name) for name in inputs.columns)
    missing = [name for name in names if name not in present]
    if missing:
        raise InputError(
            f"the inputs lack the model's columns {', '.join(missing)}. "
            f"They have {', '.join(map(str, inputs.columns))}."
        )
    wanted = [present[name] for name in names]
    if wanted != sorted(wanted, key=list(inputs.columns).index):
        scope.leave_out("the table's own order of columns: they were put in the model's")
    return inputs[wanted]


def with_categories(
    rows: Any, known: Optional[Sequence[Any]] = None, declared: Sequence[Any] = ()
) -> Any:
    """Boosters take strings only as categories, and so too the columns that they have `declared`.

    `known` has the model's own categories, for each such column.
    """
    if not tables.is_frame(rows):
        return rows
    names = [name for name in rows if rows[name].dtype.kind == "O" or name in declared]
    texts = [name for name in names if rows[name].dtype.name != "category"]
    if texts:
        scope.leave_out(
            f"the service's own coding of {scope.listing(texts)}: crossload made categories of them"
        )
    if known and len(known) == len(names):
        pairs = zip(names, known)
        note_unknown([name for name, own in pairs if holds_none(rows[name], own)])
    return rows.astype(dict.fromkeys(names, "category"))


def holds_none(values: Any, known: Any) -> bool:
    wanted = {value for value in known if value == value and value is not None}
    return bool(wanted) and wanted.isdisjoint(values)


def note_unknown(columns: Sequence[Any]) -> None:
    if columns:
        scope.weaken(f"the inputs hold none of the model's categories for {scope.listing(columns)}")


def between(ranges: Sequence[Range], random: Any) -> Any:
    """Rows that fall on and around each feature's range, whatever its scale."""
    low, high = np.array([bounds or (0.0, 1.0) for bounds in ranges], float).T
    margin = np.maximum((high - low) / 4, 1e-2 * np.maximum(abs(low), 1e-3))
    return random.uniform(low - margin, high + margin, (COUNT, len(ranges)))


def draw(
    width: int,
    random: Any,
    names: Sequence[str] = (),
    categories: Optional[Dict[str, List[Any]]] = None,
) -> Any:
    """Make rows for a booster: a frame if it has categories, or else a matrix."""
    values = between([None] * width, random)
    if not categories or not _has_pandas():
        return {"input": values}
    import pandas as pd

    columns = dict(zip(names, values.T))
    for name, known in categories.items():
        columns[name] = pd.Categorical.from_codes(random.randint(len(known), size=COUNT), known)
    return frame(columns)


def frame(columns: Dict[str, Any]) -> Any:
    import pandas as pd

    return pd.DataFrame(columns, columns=list(columns))


def _has_pandas() -> bool:
    from importlib.util import find_spec

    return find_spec("pandas") is not None
