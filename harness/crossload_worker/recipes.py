"""Imports a recipe, and records which of the user's modules a step comes to depend on."""

import importlib
import importlib.machinery
import importlib.util
import os
import sys
from functools import lru_cache
from types import ModuleType
from typing import Any, Dict, Optional, Sequence, Set

from crossload_worker.journal import Journal


class RecipeError(Exception):
    """The recipe does not keep to its contract."""


def import_recipe(code: Dict[str, Any], journal: Journal) -> ModuleType:
    """A case with no recipe gets an empty one."""
    name = code["recipe"]
    if name and (name in sys.modules or ("." not in name and importlib.util.find_spec(name))):
        raise RecipeError(f"{name}.py has the name of an installed module. Rename the recipe.")
    sys.path[:0] = code["path"]
    importlib.invalidate_caches()
    _Watcher(code["tree"], journal).install()
    if not name:
        return ModuleType("a recipe")
    spec = importlib.util.spec_from_file_location(name, os.path.join(sys.path[0], name + ".py"))
    assert spec
    assert spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def required(recipe: ModuleType, name: str, purpose: str) -> Any:
    if not callable(getattr(recipe, name, None)):
        file = os.path.basename(getattr(recipe, "__file__", recipe.__name__))
        raise RecipeError(f"{file} must define {name}(), {purpose}.")
    return getattr(recipe, name)


class _Watcher:
    """Notes every place in the user's code that an import looks at, whether it finds anything or
    not: a module that appears there later changes the step as much as an edited one does.
    """

    def __init__(self, tree: str, journal: Journal) -> None:
        self._tree = os.path.realpath(tree) + os.sep
        self._journal = journal
        self._seen: Set[str] = set()
        self._real = lru_cache(maxsize=None)(os.path.realpath)

    def install(self) -> None:
        sys.meta_path.insert(0, self)
        # Code can also be run from its path, with no import.
        if hasattr(sys, "addaudithook"):
            sys.addaudithook(self._audit)
            return
        loader: Any = importlib.machinery.SourceFileLoader
        get_data = loader.get_data

        def watched(this: Any, path: str) -> Any:
            self._audit("open", [path])
            return get_data(this, path)

        loader.get_data = watched

    def find_spec(self, name: str, path: Optional[Sequence[str]], target: Any = None) -> None:
        for folder in list(sys.path if path is None else path):
            self._look(os.path.join(str(folder), name.rpartition(".")[2]))

    def _audit(self, event: str, arguments: Sequence[Any]) -> None:
        if event == "open" and str(arguments[0]).endswith(".py"):
            self._look(str(arguments[0])[:-3])

    def _look(self, stem: str) -> None:
        folder, name = os.path.split(os.path.abspath(stem))
        # The working directory reaches the user's files through links.
        linked = os.path.join(folder, name + ".py")
        if os.path.islink(linked):
            stem = self._real(linked)[:-3]
        else:
            stem = os.path.join(self._real(folder), name)
        if stem.startswith(self._tree) and stem not in self._seen:
            self._seen.add(stem)
            self._journal.note("import", stem=stem[len(self._tree) :])
