"""Lays out a case's model, inputs and golden outputs as bundles, which steps can then need."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from crossload.core.matrix import Case
from crossload.core.sources import RAW, InputFile, Model
from crossload.core.steps import Bundle, UserFiles
from crossload.core.tensors import UNNAMED, Array, Tensor, open_file
from crossload.sources.fetch import fetch
from crossload.sources.inputs.gather import Inputs, gather_inputs
from crossload.sources.inputs.kinds import kind_of, read_as_lines
from crossload.sources.inputs.table import Table
from crossload.util.errors import UnreadableError
from crossload.util.folders import display_path, visible_files
from crossload.util.hashing import hash_files
from crossload.util.progress import Progress


def supply_all(wanted: Sequence[UserFiles], folder: Path, progress: Progress) -> Iterator[Bundle]:
    """A table that several cases share is read once."""
    made: dict[object, Bundle] = {}
    for one in wanted:
        given = one.case.inputs.get("") if one.folder == "inputs" else None
        key: object = one
        if isinstance(given, InputFile) and "serve" not in one.case.options:
            path = fetch(given.source, progress)
            if kind_of(path).is_table:
                text = read_as_lines(path, given, one.case)
                key = repr([path, given.table, given.images, text, one.case.options.get("labels")])
        if key not in made:
            made[key] = _supply(one, folder / f"supply-{len(made)}", progress)
        yield made[key]


def _supply(wanted: UserFiles, folder: Path, progress: Progress) -> Bundle:
    part = folder / wanted.folder
    part.mkdir(parents=True)
    if wanted.folder == "model":
        assert wanted.model
        _link_model(wanted.model, part)
    elif wanted.folder == "inputs" and "serve" in wanted.case.options:
        _link_as_it_is(wanted.case, part, progress)
    elif wanted.folder == "inputs":
        _save_inputs(gather_inputs(wanted.case, progress), part)
    else:
        _save_outputs(wanted.case, part, progress)
    return Bundle(folder, hash_files(folder, filter(Path.is_file, part.rglob("*"))))


def _link_model(model: Model, folder: Path) -> None:
    """Links, since a model can be large. Whoever copies it checks the hashes."""
    for path in (model.path, *model.beside):
        _link(path, folder / path.relative_to(model.path.parent))
    for name, base in model.bases:
        _link(base, folder / name)


def _link_as_it_is(case: Case, folder: Path, progress: Progress) -> None:
    """A service reads its inputs itself."""
    given = case.inputs[""]
    assert isinstance(given, InputFile)
    with given.source.reading():
        path = fetch(given.source, progress)
    (folder / "file").mkdir()
    _link(path, folder / "file" / path.name)
    save_arrays({}, folder)


def _link(path: Path, target: Path) -> None:
    for file in visible_files(path):
        link = target / file.relative_to(path)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(file)


def _save_inputs(inputs: Inputs, folder: Path) -> None:
    if isinstance(inputs.decoded, Table):
        _save_table(inputs.decoded, folder)
    elif inputs.decoded is not None:
        save_arrays(inputs.decoded, folder)
    if inputs.lines:
        _save_index(inputs.lines, folder, "lines.json")
    if not inputs.raw:
        return
    (folder / RAW).mkdir()
    entries = []
    for number, (name, raw) in enumerate(inputs.raw.items()):
        files = {f"{number}.{place}": file for place, file in enumerate(raw.files)}
        for own, file in files.items():
            if raw.folder and isinstance(file, Path):
                _link(file, folder / RAW / f"{number}.0" / file.relative_to(raw.folder))
            elif isinstance(file, bytes):
                (folder / RAW / own).write_bytes(file)
            else:
                shutil.copyfile(file, folder / RAW / own)
        entries.append(
            {"name": name, "files": list(files)[: 1 if raw.folder else None], **raw.entry}
        )
    _save_index({"inputs": entries, "no_fallback": inputs.reason}, folder / RAW)


def _save_table(table: Table, folder: Path) -> None:
    entries = []
    for number, (name, column) in enumerate(table.columns.items()):
        entry: dict[str, object] = {"name": name, "file": f"{number}.npy", "dtype": None}
        _save(column.values, folder / f"{number}.npy")
        for key, array in (("nulls", column.nulls), ("categories", column.categories)):
            if array is not None:
                entry[key] = f"{number}.{key}.npy"
                _save(array, folder / f"{number}.{key}.npy")
        entries.append(entry | {"ordered": column.ordered, "timezone": column.timezone})
    _save_index({"table": True, "arrays": entries}, folder)


def _save_outputs(case: Case, folder: Path, progress: Progress) -> None:
    if not case.expected:  # It has no reference.
        save_arrays({}, folder)
        return
    with case.expected.reading():
        origin = case.expected.origin
        if isinstance(origin, Path) and not origin.exists():
            raise UnreadableError(
                f"{display_path(origin)} does not exist. "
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


def _save_index(content: Mapping[str, object], folder: Path, name: str = "index.json") -> None:
    (folder / name).write_text(json.dumps({"schema": 1, **content}, indent=1), "utf-8")
