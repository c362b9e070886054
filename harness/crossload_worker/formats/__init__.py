"""One module for each format, with `save(model, path)` and `load(path)`.

FILE is the name that a recipe's model is saved under. If NEEDS_SUFFIX is set, the framework goes by
that name's ending. A format that holds only weights has `restore(skeleton, path)` in place of
`load`. One whose models no framework module can call has `runner(model, options)`.
With TAKES_OPTIONS, `load` is given the case's options too.
"""

import importlib
import os
import tempfile
from functools import partial
from types import ModuleType
from typing import Any, Dict, Optional

from crossload_worker import frameworks, scope, skeletons
from crossload_worker.recipes import required
from crossload_worker.signatures import Runner

CUSTOM = "custom"
_GRAPHS = ("frozen-graph", "tf-checkpoint")
_CONVERTED = {
    "onnx": "model.onnx",
    "tflite": "model.tflite",
    "tvm": "model.so",
    "tvmc": "model.tar",
}


def save(name: str, recipe: ModuleType, model: Any, folder: str) -> None:
    if name == CUSTOM or _replaces(recipe, "save"):
        required(recipe, "save", "or its case must list built-in `formats:`")(model, folder)
    else:
        save_built_in(name, model, folder)


def save_built_in(name: str, model: Any, folder: str) -> None:
    module = _module(name)
    module.save(model, os.path.join(folder, module.FILE))


def load(name: str, recipe: ModuleType, folder: str, supplied: Optional[Dict[str, Any]]) -> Any:
    path = os.path.join(folder, supplied["name"]) if supplied and supplied["name"] else folder
    if name == CUSTOM or _replaces(recipe, "load") or (supplied and hasattr(recipe, "load")):
        return required(recipe, "load", "or its case must name a built-in format")(path)
    return load_built_in(name, recipe, folder, supplied)


def load_built_in(
    name: str, recipe: ModuleType, folder: str, supplied: Optional[Dict[str, Any]]
) -> Any:
    module, path = _module(name), path_of(name, folder, supplied)
    path = _with_suffix(path, module) if supplied else path
    if hasattr(module, "TAKES_OPTIONS"):
        return module.load(path, supplied or {})
    if hasattr(module, "load"):
        return module.load(path)
    if supplied and not hasattr(recipe, "skeleton"):
        return skeletons.restored(lambda model: module.restore(model, path))
    model = required(recipe, "skeleton", f"since {name} holds only weights")()
    module.restore(model, path)
    return model


def load_converted(name: str, folder: str) -> Any:
    return _module(name).load(os.path.join(folder, file_name(name)))


def file_name(name: str) -> str:
    """That of a format which a converter writes. Its module may not import where that runs."""
    return _CONVERTED[name]


def path_of(name: str, folder: str, supplied: Optional[Dict[str, Any]]) -> str:
    if name == CUSTOM and not supplied:
        return folder
    return os.path.join(folder, (supplied or {}).get("name") or _module(name).FILE)


def unless_a_recipes(name: str, supplied: Optional[Dict[str, Any]]) -> Optional[Dict[str, Any]]:
    """0.1.0 did not publish where a model came from. A recipe's has the format's own file name."""
    if not supplied or not supplied.get("uncertain"):
        return supplied
    try:
        own = _module(name).FILE
    except ImportError:  # Loading will say so.
        return supplied
    return None if supplied["name"] in (own, own + ".json", own + ".pdmodel") else supplied


def backend(name: str) -> Optional[str]:
    """What will run a model of this format here, if it is not the usual thing."""
    return None if name == CUSTOM else getattr(_module(name), "backend", lambda: None)()


def runner(name: str, model: Any, options: Optional[Dict[str, Any]]) -> Runner:
    """With no options it is a recipe's model, and is called as it was before it was saved."""
    if options is None and name not in _GRAPHS and frameworks.owner(model):
        return Runner(partial(frameworks.infer, model))
    own = None if name == CUSTOM else getattr(_module(name), "runner", None)
    found: Optional[Runner] = own(model, options or {}) if own else None
    return found or frameworks.runner(model)


def _replaces(recipe: ModuleType, half: str) -> bool:
    """A recipe can replace half of a built-in format. With both halves, it is `custom`."""
    return [name for name in ("save", "load") if hasattr(recipe, name)] == [half]


def _with_suffix(path: str, module: Any) -> str:
    if not hasattr(module, "NEEDS_SUFFIX") or path.endswith(os.path.splitext(module.FILE)[1]):
        return path
    link = os.path.join(tempfile.mkdtemp(), module.FILE)
    os.symlink(path, link)
    scope.leave_out(f"the file's own name, which the loader goes by: it was given as {module.FILE}")
    return link


def _module(name: str) -> Any:
    return importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
