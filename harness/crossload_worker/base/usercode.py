"""Finds the user's classes in what `code:` lists, where a model cannot name their module."""

import ast
import glob
import importlib
import os
import sys
from contextlib import suppress
from types import ModuleType
from typing import Any, Dict, Iterator, List, Sequence, Set

from crossload_worker.base import scope

_DEFINITIONS = (ast.ClassDef, ast.FunctionDef)
# Of a docstring, in this Python.
_CONSTANT = type(ast.parse("''", mode="eval").body)
_listed: List[str] = []
_modules: Dict[str, ModuleType] = {}


class _Main(ModuleType):
    """What a training script pickles is recorded as belonging to `__main__`."""

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("__"):
            for path in _files():
                if name in _defined(path):
                    return getattr(_module(path), name)
        raise AttributeError(f"module '__main__' has no attribute {name!r}")


def install(listed: Sequence[str]) -> None:
    _listed[:] = dict.fromkeys(listed)
    sys.modules["__main__"] = _Main("__main__")


def definitions() -> Dict[str, Any]:
    """The classes and functions of the listed files, and of those at the top of listed folders."""
    files = [path for path in _files() if _is_listed(path)]
    return {name: getattr(_module(path), name) for path in files for name in _defined(path)}


def _is_listed(path: str) -> bool:
    return path in _listed or os.path.dirname(path) in _listed


def _files() -> Iterator[str]:
    for path in _listed:
        if os.path.isdir(path):
            yield from sorted(glob.glob(glob.escape(path) + "/**/*.py", recursive=True))
        elif path.endswith(".py"):
            yield path


def _parse(path: str) -> ast.Module:
    with open(path, "rb") as file:
        return ast.parse(file.read(), path)


def _defined(path: str) -> List[str]:
    return [node.name for node in _parse(path).body if isinstance(node, _DEFINITIONS)]


def _module(path: str) -> ModuleType:
    if path not in _modules:
        root = max((folder for folder in sys.path if path.startswith(folder + os.sep)), key=len)
        name = os.path.relpath(path, root)[:-3].replace(os.sep, ".").replace(".__init__", "")
        tree = _parse(path)
        is_script = "." not in name and name not in sys.modules and not _is_guarded(tree)
        _modules[path] = (
            _definitions_of(tree, name, path) if is_script else importlib.import_module(name)
        )
    return _modules[path]


def _is_guarded(tree: ast.Module) -> bool:
    return any(isinstance(node, ast.If) and "__name__" in _read(node.test) for node in tree.body)


def _definitions_of(tree: ast.Module, name: str, path: str) -> ModuleType:
    """Importing it might train the model again. Run only what its definitions depend on."""
    kept: List[ast.stmt] = [node for node in tree.body if isinstance(node, _DEFINITIONS)]
    while True:
        needed = {word for node in kept for word in _globals(node)}
        more = [node for node in tree.body if node not in kept and _written(node) & needed]
        if not more:
            break
        kept += more
    module = ModuleType(name)
    module.__file__ = path
    sys.modules.setdefault(name, module)
    body = [node for node in tree.body if node in kept or _is_blind_import(node)]
    if any(
        not isinstance(getattr(node, "value", None), _CONSTANT)
        for node in tree.body
        if node not in body
    ):
        file = os.path.basename(path)
        scope.leave_out(f"the statements of {file} that its classes and functions do not use")
    tree.body = body
    exec(compile(tree, path, "exec"), vars(module))
    return module


def _is_blind_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and (
        node.module == "__future__" or node.names[0].name == "*"
    )


def _read(node: ast.AST) -> Set[str]:
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}


def _globals(node: ast.AST) -> Set[str]:
    """The names that it reads from the module. A parameter called X is not the script's X."""
    if isinstance(node, ast.Name):
        return {node.id}
    inner = {name for child in ast.iter_child_nodes(node) for name in _globals(child)}
    if not isinstance(node, (ast.FunctionDef, ast.Lambda)):
        return inner
    own = {n.arg for n in ast.walk(node.args) if isinstance(n, ast.arg)}
    own |= {
        n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
    }
    return (inner - own) | _read(node.args)


def _written(statement: ast.stmt) -> Set[str]:
    """The names that it binds, or whose values it changes in place."""
    found = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.alias):
            found.add((node.asname or node.name).partition(".")[0])
        elif isinstance(node, _DEFINITIONS):
            found.add(node.name)
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            while isinstance(node, (ast.Subscript, ast.Attribute)):
                node = node.value
            found.add(getattr(node, "id", ""))
    with suppress(AttributeError):
        method: Any = statement.value.func  # type: ignore[attr-defined]
        if isinstance(statement, ast.Expr) and method.attr in ("append", "extend", "update", "add"):
            found.add(method.value.id)
    return found
