"""Finds the model at a path: its format, the file to load, and the others that belong to it."""

from dataclasses import replace
from pathlib import Path

from crossload.catalogue.formats import FORMATS
from crossload.catalogue.interface import OptionValues
from crossload.core.matrix import CUSTOM
from crossload.core.sources import Model
from crossload.sources.models.documents import holds_no_model
from crossload.sources.models.sniff import main_file, sniff
from crossload.util.errors import UnreadableError
from crossload.util.folders import display_path, visible_files
from crossload.util.printable import listing

_OWN_CODE = """\
give a recipe that defines load(path):

    # recipe.py, for --recipe recipe.py
    def load(path):
        return your_library.load(path)

    def infer(model, inputs):
        return model.predict(inputs)

Or name the function that serves it:

    # scoring.py, for --serve scoring:predict
    def predict(model_path, inputs_path):
        return your_library.load(model_path).predict(read(inputs_path))"""


class UnrecognisedError(UnreadableError):
    """No model of a built-in format is there."""


def recognise(
    path: Path,
    format_name: str | None = None,
    options: OptionValues | None = None,
    has_skeleton: bool = False,
) -> Model:
    """`format_name` overrides what the content says."""
    if format_name == CUSTOM:
        return _custom(path)
    if path.is_dir():
        if format_name and FORMATS[format_name].is_folder:
            return Model(format_name, path)
        found = None if format_name else sniff(path)
        if found and not (has_skeleton and FORMATS[found].yields_to_skeleton):
            return Model(found, path)
        model = recognise(_only_model(path), format_name, options)
        return replace(model, passed_over=_passed_over(path, model))
    main = main_file(path)
    found = format_name or sniff(main)
    if found is None:
        why = "is empty" if not main.stat().st_size else "is not in a format that crossload knows"
        raise UnrecognisedError(
            f"{display_path(main)} {why}.\nIf it is whole, name its format, or {_OWN_CODE}"
        )
    model = Model(found, main)
    locate = FORMATS[found].locate
    if locate:
        model = locate(model, path, options or {})
    for file in model.beside:
        if not file.is_file():
            raise UnreadableError(
                f"{display_path(main)} needs {display_path(file)}, which does not exist."
            )
    return model


def _custom(path: Path) -> Model:
    """A recipe's load() gets the very path that the case names, with whatever belongs to it."""
    try:
        model = Model(CUSTOM, path) if path.is_dir() else recognise(path)
    except UnreadableError:
        return Model(CUSTOM, path)
    return Model(CUSTOM, path, tuple({model.path, *model.beside} - {path, path.parent}))


def _only_model(folder: Path) -> Path:
    inside = sorted(folder.glob("[!.]*"))
    files = {main_file(path) for path in inside if path.is_file()}
    models = sorted(filter(sniff, files)) or [p for p in inside if p.is_dir() and sniff(p)]
    if not models:
        raise UnrecognisedError(
            f"{display_path(folder)} holds no model in a format that crossload knows.\n"
            f"Name the model's own file, or {_OWN_CODE}"
        )
    if len(models) > 1:
        names = listing([path.name for path in models], 10)
        raise UnreadableError(
            f"{display_path(folder)} holds {len(models)} models. Name one: {names}."
        )
    return models[0]


def _passed_over(folder: Path, model: Model) -> tuple[str, ...]:
    own = {file for path in (model.path, *model.beside) for file in visible_files(path)}
    others = (file for file in visible_files(folder) if file not in own)
    return tuple(file.relative_to(folder).as_posix() for file in others if not holds_no_model(file))
