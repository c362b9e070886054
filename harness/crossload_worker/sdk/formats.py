"""Saves, loads and calls a model by its format: through a plugin, or through the recipe."""

import json
import os
import tempfile
from functools import partial
from types import ModuleType
from typing import Any, Callable, Optional

from crossload_worker.base import plugins, records, scope
from crossload_worker.base.recipes import require_function
from crossload_worker.base.request import OwnModel
from crossload_worker.sdk import adapters, containers, skeletons
from crossload_worker.sdk.hooks import FormatHooks, Options, PluginError, load_hooks
from crossload_worker.sdk.signatures import Runner

CUSTOM = "custom"
_WRAPPER = "crossload-wrapper.json"


def hooks_of(name: str) -> FormatHooks:
    """Load a format's hooks, and check them against what its plugin declares on the host."""
    entry = plugins.FORMATS[name]
    hooks = load_hooks(entry.module, FormatHooks)
    needed = ["restore" if entry.weights else "load"]
    if entry.saves and not hooks.trace:
        needed.append("save")
    for hook in needed:
        if getattr(hooks, hook) is None:
            raise PluginError(f"the format {name} needs the hook `{hook}` in {entry.module}.")
    return hooks


def save(
    name: str, recipe: ModuleType, model: Any, folder: str, inputs: Callable[[], Any] = dict
) -> None:
    if name == CUSTOM or _replaces(recipe, "save"):
        require_function(recipe, "save", "or its case must list built-in `formats:`")(model, folder)
        return
    trace = hooks_of(name).trace
    if trace:
        trace(model, inputs(), path_of(name, folder, None))
    else:
        save_built_in(name, model, folder)


def save_built_in(name: str, model: Any, folder: str) -> None:
    write = hooks_of(name).save
    assert write
    write(model, path_of(name, folder, None))


def save_again(name: str, model: Any, folder: str) -> None:
    """With a record of what the model was, if the format holds only a part of that."""
    save_wrapper = hooks_of(name).save_wrapper
    wrapper = save_wrapper(model, path_of(name, folder, None)) if save_wrapper else None
    if wrapper is None:
        save_built_in(name, model, folder)
        return
    with open(os.path.join(folder, _WRAPPER), "w", encoding="utf-8") as file:
        json.dump(dict(wrapper, schema=1), file)


def load(name: str, recipe: ModuleType, folder: str, own: Optional[OwnModel]) -> Any:
    path = os.path.join(folder, own.name) if own and own.name else folder
    if name == CUSTOM or _replaces(recipe, "load") or (own and hasattr(recipe, "load")):
        return require_function(recipe, "load", "or its case must name a built-in format")(path)
    return load_built_in(name, recipe, folder, own)


def load_built_in(name: str, recipe: ModuleType, folder: str, own: Optional[OwnModel]) -> Any:
    hooks = hooks_of(name)
    path = path_of(name, folder, own)
    if hooks.load_wrapper and os.path.exists(os.path.join(folder, _WRAPPER)):
        return hooks.load_wrapper(path, records.read(os.path.join(folder, _WRAPPER)))
    if own and hooks.needs_suffix:
        path = _with_suffix(path, plugins.FORMATS[name].file)
    if hooks.load:
        return hooks.load(path, own.options if own else {})
    restore = hooks.restore
    assert restore
    if own and not hasattr(recipe, "skeleton"):
        made = hooks.construct(path) if hooks.construct else None
        if made is not None:
            return made
        return skeletons.restore_into_users_class(lambda model: restore(model, path))
    model = require_function(recipe, "skeleton", f"since {name} holds only weights")()
    restore(model, path)
    return model


def load_converted(name: str, folder: str) -> Any:
    read = hooks_of(name).load
    assert read
    return read(path_of(name, folder, None), {})


def path_of(name: str, folder: str, own: Optional[OwnModel]) -> str:
    if own and own.name:
        return os.path.join(folder, own.name)
    return folder if name == CUSTOM else os.path.join(folder, plugins.FORMATS[name].file)


def backend(name: str) -> Optional[str]:
    """Name what will run a model of this format here, if it is not the usual thing."""
    find = None if name == CUSTOM else hooks_of(name).backend
    return find() if find else None


def runner(name: str, model: Any, options: Optional[Options]) -> Runner:
    """With no options it is a recipe's model, and is called as it was before it was saved."""
    is_custom = name == CUSTOM
    goes_to_adapter = is_custom or not plugins.FORMATS[name].runs_recipes
    if options is None and goes_to_adapter and adapters.owner(model):
        return Runner(partial(adapters.infer, model))
    own = None if is_custom else hooks_of(name).runner
    found = own(model, options or {}) if own else None
    if not found and options is not None and not adapters.find_caller(model):
        return containers.runner(model)
    return found or adapters.runner(model)


def _replaces(recipe: ModuleType, half: str) -> bool:
    """A recipe can replace half of a built-in format. With both halves, it is `custom`."""
    return [name for name in ("save", "load") if hasattr(recipe, name)] == [half]


def _with_suffix(path: str, file: str) -> str:
    if path.endswith(os.path.splitext(file)[1]):
        return path
    link = os.path.join(tempfile.mkdtemp(), file)
    os.symlink(path, link)
    scope.leave_out(f"the file's own name, which the loader goes by: it was given as {file}")
    return link
