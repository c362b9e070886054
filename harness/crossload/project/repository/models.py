"""Finds a repository's models, and says why others that look like models cannot be checked."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from crossload.catalogue.candidate import Candidate
from crossload.catalogue.formats import FORMATS
from crossload.core.sources import Model
from crossload.project.repository.tree import Tree
from crossload.sources.archives import is_named_as_archive
from crossload.sources.fetch import refuse_pointers
from crossload.sources.inputs.kinds import kind_by_name
from crossload.sources.models.documents import holds_no_model, is_document
from crossload.sources.models.recognise import recognise
from crossload.sources.models.sniff import main_file, sniff
from crossload.util.errors import UnreadableError
from crossload.util.pickles import is_pickle, list_globals

# A pickle that names nothing else is a table, an array or a vocabulary.
DATA_MODULES = {
    *sys.stdlib_module_names,
    *("__builtin__", "copy_reg", "numpy", "pandas", "scipy", "pyarrow", "joblib", "pytz"),
    "dateutil",
} - {"__main__"}
_NEVER_MODELS = (".py", ".pyi", ".ipynb", ".png", ".jpg", ".jpeg", ".html", ".lock", ".mat")
_ENDINGS = {
    *(Path(entry.file).suffix for entry in FORMATS.values()),
    *(".pickle", ".pth", ".gguf", ".sav", ".hdf5"),
} - {"", ".json", ".txt", ".xml", ".so", ".tar"}
_TESTS = ("test", "tests", "fixtures", "testdata")
_OWN_LOADER = "give it a case with a `recipe` that defines load(path), or with `serve`"


@dataclass
class Models:
    found: list[Model] = field(default_factory=list)
    # By path, why it has no case and what to do.
    unplaced: dict[Path, str] = field(default_factory=dict)
    # Files that are in a model's format, and hold none.
    data: list[Path] = field(default_factory=list)


def find_models(tree: Tree) -> Models:
    models = Models()
    for path in _candidates(tree):
        try:
            _examine(path, tree, models)
        except UnreadableError as error:
            models.unplaced[path] = " ".join(str(error).split())
    parts = {path for model in models.found for path in (model.path, *model.beside)}
    beside = {path for model in models.found for path in model.beside}
    models.found = [model for model in models.found if model.path not in beside]
    models.unplaced = {path: why for path, why in models.unplaced.items() if path not in parts}
    _set_aside(models, tree)
    return models


def _candidates(tree: Tree) -> Iterator[Path]:
    """A folder that is a model stands for all that is in it."""
    is_model = dict[Path, bool]()
    for file in tree.files:
        for folder in reversed(file.parents[: len(tree.folders(file))]):
            if folder not in is_model:
                is_model[folder] = bool(sniff(folder))
                if is_model[folder]:
                    yield folder
            if is_model[folder]:
                break
        else:
            if file.suffix.lower() not in _NEVER_MODELS and not kind_by_name(file.name):
                yield file


def _examine(path: Path, tree: Tree, models: Models) -> None:
    if path.suffix == ".dvc":
        meant = path.with_suffix("")
        if not meant.exists() and not kind_by_name(meant.name):
            models.unplaced[meant] = "DVC keeps it. If it is or holds a model, run `dvc pull`."
        return
    if path.is_dir() or _looks_like_model(path, tree):
        refuse_pointers(path)
    if not sniff(main_file(path)):
        if _looks_like_model(path, tree) and (why := _explain_unknown(path)):
            models.unplaced[path] = why
        return
    model = recognise(path)
    if _is_data(model):
        models.data.append(path)
    elif model not in models.found:
        models.found.append(model)


def _explain_unknown(file: Path) -> str | None:
    """None for text, such as the SQL or the settings that are kept among models."""
    if is_named_as_archive(file.name):
        return "it is an archive. If it holds a model, give it as a case's `model`."
    head = Candidate(file).head
    is_text = b"\0" not in head and "\ufffd" not in head.decode(errors="replace")[:-1]
    if holds_no_model(file) or (is_text and file.suffix.lower() not in _ENDINGS):
        return None
    return f"its format is unknown. If it is a model, {_OWN_LOADER}."


def _looks_like_model(file: Path, tree: Tree) -> bool:
    is_among_models = any(name.lower() in ("model", "models") for name in tree.folders(file))
    return (file.suffix.lower() in _ENDINGS or is_among_models) and not is_document(file)


def _is_data(model: Model) -> bool:
    if not (model.path.is_file() and is_pickle(model.path)):
        return False
    # A list of words such as "cat", one to a line, starts as a pickle does, and does not end so.
    if Candidate(model.path).head[:1] == b"c" and model.path.read_bytes().rstrip()[-1:] != b".":
        return True
    return {module.partition(".")[0] for module, _ in list_globals(model.path) if module} <= (
        DATA_MODULES
    )


def _set_aside(models: Models, tree: Tree) -> None:
    """Beside those that a team ships, test fixtures and stray local files are not its models."""
    aside = {}
    for model in models.found:
        folders = [name.lower() for name in tree.folders(model.path)]
        if any(name in _TESTS for name in folders):
            aside[model.path] = "it is among the tests. Add a case if you serve it."
        elif tree.is_ignored(model.path) and not (
            any("model" in name for name in folders) or _is_in_dvc(model.path)
        ):
            aside[model.path] = "git ignores it. Add a case if you serve it."
    if len(aside) < len(models.found):
        models.found = [model for model in models.found if model.path not in aside]
        models.unplaced |= aside


def _is_in_dvc(path: Path) -> bool:
    return any(Path(f"{one}.dvc").is_file() for one in (path, *path.parents))
