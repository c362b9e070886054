"""Lays out a case's model, inputs and golden outputs as bundles, which steps can then need."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from crossload.errors import UnreadableError
from crossload.folders import shown, visible_files
from crossload.hashing import hash_files
from crossload.matrix import Case
from crossload.progress import Progress
from crossload.sources.fetch import fetch
from crossload.sources.inputs import read_inputs
from crossload.sources.inputs.table import Table
from crossload.steps import Bundle, Supply
from crossload.tensors import UNNAMED, Array, Tensor, open_file


def supply(wanted: Supply, folder: Path, progress: Progress) -> Bundle:
    part = folder / wanted.folder
    part.mkdir(parents=True)
    {"model": _model, "inputs": _inputs, "outputs": _outputs}[wanted.folder](
        wanted.case, part, progress
    )
    return Bundle(folder, hash_files(folder, filter(Path.is_file, part.rglob("*"))))


def _model(case: Case, folder: Path, progress: Progress) -> None:
    """Links, since a model can be large. Whoever copies it checks the hashes."""
    assert case.model
    for path in (case.model.path, *case.model.beside):
        for file in visible_files(path):
            link = folder / file.relative_to(case.model.path.parent)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(file)


def _inputs(case: Case, folder: Path, progress: Progress) -> None:
    inputs = read_inputs(case, progress)
    if not isinstance(inputs, Table):
        save_arrays(inputs, folder)
        return
    entries = []
    for number, (name, column) in enumerate(inputs.columns.items()):
        entry: dict[str, object] = {"name": name, "file": f"{number}.npy", "dtype": None}
        _save(column.values, folder / f"{number}.npy")
        for key, array in (("nulls", column.nulls), ("categories", column.categories)):
            if array is not None:
                entry[key] = f"{number}.{key}.npy"
                _save(array, folder / f"{number}.{key}.npy")
        entries.append(entry | {"ordered": column.ordered, "timezone": column.timezone})
    _save_index({"table": True, "arrays": entries}, folder)


def _outputs(case: Case, folder: Path, progress: Progress) -> None:
    if not case.expected:  # It has no reference.
        save_arrays({}, folder)
        return
    with case.expected.reading():
        origin = case.expected.origin
        if isinstance(origin, Path) and not origin.exists():
            raise UnreadableError(
                f"{shown(origin)} does not exist. "
                "Record it with `crossload write --update-expected`."
            )
        found = open_file(fetch(case.expected, progress))
        # numpy.savez names an array so when it is given no name.
        if isinstance(found, dict) and list(found) == ["arr_0"]:
            found = found["arr_0"]
        save_arrays(found if isinstance(found, dict) else {UNNAMED: found}, folder)


def save_arrays(arrays: Mapping[str, Array | Tensor], folder: Path) -> None:
    for number, array in enumerate(arrays.values()):
        _save(array, folder / f"{number}.npy")
    entries = [{"name": name, "file": f"{n}.npy", "dtype": None} for n, name in enumerate(arrays)]
    _save_index({"arrays": entries}, folder)


def _save(array: Array | Tensor, path: Path) -> None:
    with path.open("wb") as file:
        if isinstance(array, Tensor):
            array.save(file)
        else:
            np.save(file, np.asarray(array, order="C"), allow_pickle=False)


def _save_index(content: Mapping[str, object], folder: Path) -> None:
    (folder / "index.json").write_text(json.dumps({"schema": 1, **content}, indent=1), "utf-8")
