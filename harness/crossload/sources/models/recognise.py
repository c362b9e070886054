"""Finds the model at a path: its format, the file to load, and the others that belong to it."""

import glob
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from crossload.core.matrix import CUSTOM
from crossload.core.sources import Model
from crossload.sources.models.documents import holds_no_model
from crossload.sources.models.sniff import sniff
from crossload.util import protobuf
from crossload.util.errors import UnreadableError
from crossload.util.folders import shown, visible_files

_FOLDER_FORMATS = ("mlflow", "saved-model", "huggingface")
_MXNET_GRAPHS = ("gluon-export", "mxnet-checkpoint")
# The field of an ONNX tensor that names its external file: a key, and a value with its length.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f]|[\x80-\xff][\x01-\x1f])")


class UnrecognisedError(UnreadableError):
    """No model of a built-in format is there."""


def recognise(path: Path, format_name: str | None = None, epoch: int | None = None) -> Model:
    """`format_name` overrides what the content says."""
    if format_name == CUSTOM:
        return _custom(path)
    if path.is_dir():
        if found := format_name if format_name in _FOLDER_FORMATS else _sniff_folder(path):
            return Model(format_name or found, path)
        model = recognise(_only_model(path), format_name, epoch)
        return replace(model, passed_over=_passed_over(path, model))
    main = main_file(path)
    found = format_name or sniff(main)
    if found == "saved-model":
        return Model(found, main.parent)
    if found in _MXNET_GRAPHS:
        return _mxnet(main, path, format_name, epoch)
    if found is None:
        why = "is empty" if not main.stat().st_size else "is not in a format that crossload knows"
        raise UnrecognisedError(
            f"{shown(main)} {why}.\n"
            "If it is whole, name its format, or give a recipe that defines load(path)."
        )
    beside = _BESIDE[found](main) if found in _BESIDE else []
    return Model(found, main, tuple(beside))


def main_file(path: Path) -> Path:
    """The file that describes the model, given any of its files."""
    siblings = {
        r"\.(index|data-\d+-of-\d+)$": [".meta"],
        r"-\d{4,}\.params$": ["-symbol.json"],
        r"\.pdiparams(\.info)?$": [".json", ".pdmodel"],
        r"^__params__$": ["__model__"],
    }
    for pattern, endings in siblings.items():
        if re.search(pattern, path.name):
            others = (path.with_name(re.sub(pattern, ending, path.name)) for ending in endings)
            return next(filter(Path.is_file, others), path)
    return path


def _custom(path: Path) -> Model:
    """A recipe's load() gets the very path that the case names, with whatever belongs to it."""
    try:
        model = Model(CUSTOM, path) if path.is_dir() else recognise(path)
    except UnreadableError:
        return Model(CUSTOM, path)
    return Model(CUSTOM, path, tuple({model.path, *model.beside} - {path, path.parent}))


def _sniff_folder(folder: Path) -> str | None:
    if (folder / "MLmodel").is_file():
        return "mlflow"
    if any((folder / f"saved_model.{ending}").is_file() for ending in ("pb", "pbtxt")):
        return "saved-model"
    config = folder / "config.json"
    weights = (any(folder.glob(pattern)) for pattern in ("*.safetensors", "pytorch_model*.bin"))
    if config.is_file() and b'"model_type"' in config.read_bytes() and any(weights):
        return "huggingface"
    return None


def _only_model(folder: Path) -> Path:
    inside = sorted(folder.glob("[!.]*"))
    found = {main_file(path) for path in inside if path.is_file()}
    models = sorted(filter(sniff, found)) or [p for p in inside if p.is_dir() and _sniff_folder(p)]
    if not models:
        raise UnrecognisedError(
            f"{shown(folder)} holds no model in a format that crossload knows.\n"
            "Name the model's own file, or give a recipe that defines load(path)."
        )
    if len(models) > 1:
        names = ", ".join(path.name for path in models[:10]) + ", ..." * (len(models) > 10)
        raise UnreadableError(f"{shown(folder)} holds {len(models)} models. Name one: {names}.")
    return models[0]


def _passed_over(folder: Path, model: Model) -> tuple[str, ...]:
    own = {file for path in (model.path, *model.beside) for file in visible_files(path)}
    others = (file for file in visible_files(folder) if file not in own)
    return tuple(file.relative_to(folder).as_posix() for file in others if not holds_no_model(file))


def _mxnet(symbol: Path, given: Path, format_name: str | None, epoch: int | None) -> Model:
    """Its path is the parameters' file, from which the symbol's follows."""
    prefix = symbol.name.removesuffix("-symbol.json")
    pattern = re.compile(re.escape(prefix) + r"-(\d{4,})\.params")
    saved = {int(m[1]): p for p in symbol.parent.iterdir() if (m := pattern.fullmatch(p.name))}
    if not saved:
        raise UnreadableError(f"{shown(symbol)} has no {prefix}-EPOCH.params beside it.")
    if epoch is None and given in saved.values():
        parameters = given
    elif epoch in saved or (epoch is None and len(saved) == 1):
        parameters = saved[min(saved) if epoch is None else epoch]
    else:
        epochs = ", ".join(map(str, sorted(saved)))
        raise UnreadableError(
            f"{shown(symbol)} has parameters for the epochs {epochs}. "
            "Choose one with `epoch`, or name its .params file."
        )
    # A Module's graph takes labels, which Gluon cannot leave unfed.
    takes_labels = re.search(rb'"name"\s*:\s*"\w*label"', symbol.read_bytes())
    found = "mxnet-checkpoint" if takes_labels else "gluon-export"
    return Model(format_name or found, parameters, (symbol,))


def _checkpoint_files(meta: Path) -> list[Path]:
    prefix = meta.name.removesuffix(".meta")
    data = sorted(meta.parent.glob(f"{glob.escape(prefix)}.data-*-of-*"))
    # The oldest checkpoints are one file, named by the prefix.
    if not data and meta.with_name(prefix) != meta and meta.with_name(prefix).is_file():
        return [meta.with_name(prefix)]
    shards = data or [meta.with_name(f"{prefix}.data-00000-of-00001")]
    return [_required(meta, path) for path in (meta.with_name(f"{prefix}.index"), *shards)]


def _paddle_files(program: Path) -> list[Path]:
    old = program.name == "__model__"
    parameters = program.with_name("__params__") if old else program.with_suffix(".pdiparams")
    return [_required(program, parameters)]


def _external_data(model: Path) -> list[Path]:
    if not model.stat().st_size:
        return []
    with protobuf.mapped(model) as message:
        names = set()
        for match in _LOCATION.finditer(message.data):
            length = sum((byte & 0x7F) << 7 * n for n, byte in enumerate(match[1]))
            names.add(message.data[match.end() : match.end() + length].decode(errors="replace"))
    for name in names:
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise UnreadableError(f"{shown(model)} keeps weights outside its folder, in {name}.")
    return [_required(model, model.parent / name) for name in sorted(names)]


def _mindir_files(graph: Path) -> list[Path]:
    """MindSpore moves the weights of a model of over 1 GB to a folder."""
    folder = graph.with_name(graph.name.removesuffix("_graph.mindir") + "_variables")
    return list(visible_files(folder)) if folder.is_dir() else []


def _required(model: Path, path: Path) -> Path:
    if not path.is_file():
        raise UnreadableError(f"{shown(model)} needs {shown(path)}, which does not exist.")
    return path


_BESIDE: dict[str, Callable[[Path], list[Path]]] = {
    "tf-checkpoint": _checkpoint_files,
    "paddle-inference": _paddle_files,
    "onnx": _external_data,
    "mindir": _mindir_files,
}
