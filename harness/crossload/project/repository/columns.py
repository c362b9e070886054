"""Finds the columns of a sample that are no features: its ids and its target.

A model that knows its columns takes only those. One that was fitted on an array takes them all.
"""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from crossload.core.sources import Model, TableSettings
from crossload.project.repository.samples import words
from crossload.sources.inputs.dialect import find_table
from crossload.sources.inputs.kinds import Kind, kind_of
from crossload.sources.inputs.text_files import read_text
from crossload.util.errors import UnreadableError
from crossload.util.folders import display_path
from crossload.util.pickles import search_pickle

_ROWS = 200
_MAX_SEARCHED = 60
_TARGETS = ("target", "label", "labels", "class", "outcome", "y", "y_true", "ground_truth")
_ID = re.compile(r"(.*[\W_])?(?i:id|uuid)|.*[a-z](Id|ID)|index|Unnamed: 0")
# As in `y = frame["churned"]`, `y_train = frame.pop("churned")` and `TARGET = "churned"`.
_ASSIGNED = re.compile(
    r"""(?im)^\s*(?:y|y_\w+|target\w*|labels?(?:_col\w*)?)\s*=\s*(?:\w+(?:\[|\.pop\())?["'](.+?)["']"""
)
Table = Mapping[str, Sequence[object]]


def list_targets(source: str) -> list[str]:
    """The columns that a training script takes for its target."""
    return _ASSIGNED.findall(source)


def find_extra_columns(
    sample: Path, model: Model, subject: set[str], code: str, reached: str, targets: Sequence[str]
) -> list[str]:
    """`subject` is what the model is named after.

    `code` is the source of its own modules, and `reached` the part of that which it can run.
    """
    table = _read_start(sample)
    if len(table) < 2:
        return []
    suspects = [name for name in table if _is_id(name, table[name])]
    suspects += _find_target(table, subject, targets)
    searched = list(dict.fromkeys([*suspects, *list(table)[:_MAX_SEARCHED], list(table)[-1]]))
    named = _find_named(model, searched)
    # A training script names the target and the ids too.
    sources = {name: reached if name in suspects else code for name in searched}
    unnamed = [n for n in searched if n not in named and not re.search(_quoted(n), sources[n])]
    if 2 * len(named) >= len(searched):
        # The team's own first step may pass on whatever it is given.
        return unnamed if code else []
    return [name for name in unnamed if name in suspects]


def _is_id(name: str, values: Sequence[object]) -> bool:
    return bool(_ID.fullmatch(name)) and len(set(map(str, values))) == len(values)


def _find_target(table: Table, subject: set[str], targets: Sequence[str]) -> list[str]:
    # Beside an x, a y is a coordinate.
    usual = [n for n in table if n.lower() in _TARGETS and not (n == "y" and "x" in table)]
    forms = {word + ending for word in subject for ending in ("", "d", "ed", "s")}
    alike = [name for name in table if (own := words(name) - {"is", "has"}) and own <= forms]
    return (usual or [name for name in table if name in targets] or alike)[-1:]


def _find_named(model: Model, names: Sequence[str]) -> set[str]:
    if not model.path.is_file():
        return set()
    patterns = {}
    for name in filter(None, names):
        own = re.escape(name.encode())
        size = b"\\x%02x" % (len(name.encode()) % 256)
        before = [rb"\x8c" + size, size + rb"\0\0\0"]
        # So short a name turns up by chance among the weights, unless its length leads it.
        if len(name) > 3:
            before.append(rb"[^\w.]")
        behind = b"|".join(b"(?<=%b%b)" % (mark, own) for mark in before)
        patterns[name] = rb"%b(?:%b)(?![a-z_]{2})" % (own, behind)
    return set(search_pickle(model.path, patterns))


def _quoted(name: str) -> str:
    return rf"""["'.]{re.escape(name)}(?!\w)"""


def _read_start(path: Path) -> Table:
    """Its first rows, by column. Nothing, unless it is one file with a table."""
    kind = kind_of(path)
    if path.is_dir() or not kind.is_table or path.suffix == ".txt":
        return {}
    if kind is Kind.CSV:
        table = find_table(path, TableSettings())
        header, *rows = (row.cells for row in table.sample())
        names = [name or f"Unnamed: {n}" for n, name in enumerate(header)]
        cells = {name: [row[n : n + 1] for row in rows] for n, name in enumerate(names)}
        return cells if table.has_header and not table.has_row_names else {}
    from pyarrow import ArrowException, feather, parquet  # Slow to import.

    try:
        if kind is Kind.JSON_LINES:
            lines = filter(str.strip, read_text(path, "utf-8-sig").split("\n")[:_ROWS])
            records = [dict(json.loads(line)) for line in lines]
        elif kind is Kind.FEATHER:
            records = feather.read_table(path).slice(0, _ROWS).to_pylist()
        else:
            batch = next(parquet.ParquetFile(path).iter_batches(_ROWS), None)
            records = batch.to_pylist() if batch else []
    except (ArrowException, OSError, ValueError, TypeError) as error:
        raise UnreadableError(f"{display_path(path)} cannot be read as {kind}.") from error
    return {name: [one.get(name) for one in records] for name in next(iter(records), ())}
