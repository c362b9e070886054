"""A batch of inputs, which is a data frame or a dict of arrays whose first axis is the rows."""

from typing import Any, Dict, Sequence

import numpy as np

from crossload_worker.sdk import arrays, tables


def count(batch: Any) -> int:
    if tables.is_frame(batch):
        return len(batch)
    return next((len(values) for values in batch.values() if np.ndim(values)), 0)


def take(batch: Any, rows: Sequence[int]) -> Any:
    """A copy of these rows. An array that has no row for each, such as a scalar, stays whole."""
    if tables.is_frame(batch):
        return batch.iloc[list(rows)].reset_index(drop=True)
    whole = (count(batch),)
    taken: Dict[str, Any] = {}
    for name, values in batch.items():
        taken[name] = values[list(rows)] if values.shape[:1] == whole else values.copy()
    return taken


def save(batch: Any, folder: str) -> None:
    if tables.is_frame(batch):
        arrays.save_table(batch, folder)
    else:
        arrays.save({name: arrays.convert(v, name) for name, v in batch.items()}, folder)
