"""Parquet and Feather: their size, and the host's decoding for an environment with no pyarrow."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from crossload.core.sources import MAX_INPUT_BYTES
from crossload.sources.inputs.kinds import Kind, list_files
from crossload.sources.inputs.table import Column, Table, booleans, strings
from crossload.util.errors import UnreadableError
from crossload.util.folders import display_path


def column_names(path: Path, kind: Kind) -> list[str]:
    with _open(path, kind) as dataset:
        if not dataset.count_rows():
            raise UnreadableError(f"{display_path(path)} has no rows.")
        return list(dataset.schema.names)


def read_table(path: Path, kind: Kind) -> Table:
    with _open(path, kind) as dataset:
        table = dataset.to_table().unify_dictionaries()
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        return Table(
            {
                name: _column(chunks.combine_chunks(), f"the column {name} of {display_path(path)}")
                for name, chunks in zip(table.column_names, table.columns, strict=True)
                if name not in index
            }
        )


@contextmanager
def _open(path: Path, kind: Kind) -> Iterator[Any]:
    """A folder is one table, whose subfolders such as `year=2024` give it further columns."""
    import pyarrow.dataset  # Slow to import.

    try:
        dataset = pyarrow.dataset.dataset(
            list(map(str, list_files(path, kind))),
            format=kind.value,
            partitioning=pyarrow.dataset.HivePartitioning.discover(infer_dictionary=True),
            partition_base_dir=str(path if path.is_dir() else path.parent),
        )
        if 8 * dataset.count_rows() * len(dataset.schema) > MAX_INPUT_BYTES:
            raise UnreadableError(
                f"{display_path(path)} is over the limit of {MAX_INPUT_BYTES >> 30} GiB "
                "as arrays. A sample of its rows is enough."
            )
        yield dataset
    except (pyarrow.ArrowException, OSError) as error:
        raise UnreadableError(
            f"Cannot read {display_path(path)} as {kind.title()}: {error}"
        ) from error


def _column(array: Any, label: str) -> Column:
    import pyarrow
    from pyarrow import types

    kind = array.type
    if types.is_dictionary(kind):
        codes = array.indices.cast(pyarrow.int64()).fill_null(-1).to_numpy()
        categories = _column(array.dictionary, label).values
        return Column(codes, categories=categories, ordered=kind.ordered)
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        return strings(array.to_pylist(), label)
    if types.is_boolean(kind):
        return booleans(array.to_pylist())
    if types.is_decimal(kind) or types.is_null(kind):
        array = array.cast(pyarrow.float64())
    # Integers with nulls become floats here, as they do in pandas.
    values = array.to_numpy(zero_copy_only=False)
    if values.dtype.kind not in "iufMm":
        raise UnreadableError(f"{label} is {kind}, not numbers, booleans, strings or dates.")
    timezone = kind.tz if types.is_timestamp(kind) else None
    return Column(np.array(values), timezone=timezone)
