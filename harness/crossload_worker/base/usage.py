"""Which top-level modules a step used.

A step is forked from a process that has imported every framework, so sys.modules cannot say. What
is imported ahead of the step counts only once the step, or a module that counts, imports it too.
"""

import sys
from collections import defaultdict
from contextlib import contextmanager
from typing import Any, DefaultDict, Iterator, List, Set

from crossload_worker.base import importlib_bootstrap_hook, plugins

_OWN = "crossload_worker"
# An adapter is imported ahead of the step, so to import it again stands for its framework.
_STANDS_FOR = {entry.module: entry.framework for entry in plugins.ADAPTERS}
# What each module imported ahead of the step, and the full names of all that this loaded.
_imports: DefaultDict[str, Set[str]] = defaultdict(set)
_ahead: Set[str] = set()
_used: Set[str] = set()
# The modules that are being imported ahead of the step, innermost last.
_under_way: List[str] = []


def watch() -> None:
    importlib_bootstrap_hook.install(_note)
    _ahead.update(sys.modules)


@contextmanager
def ahead(module: str = _OWN) -> Iterator[None]:
    """For imports that are crossload's doing. All that they load is put down to `module`."""
    before = set(sys.modules)
    _under_way.append(module)
    try:
        yield
    finally:
        _under_way.pop()
        loaded = set(sys.modules) - before
        _ahead.update(loaded)
        _imports[module].update(map(_top, loaded))


def note_model(model: Any) -> None:
    _used.update(_top(kind.__module__) for kind in type(model).__mro__)


def used_modules() -> Set[str]:
    # The inputs and outputs of every step are numpy's.
    pending = ["numpy", *_used, *map(_top, set(sys.modules) - _ahead)]
    found = {_OWN, *map(_top, plugins.PACKAGES)}
    while pending:
        name = pending.pop()
        if name not in found:
            found.add(name)
            pending += _imports.get(name, ())
    return found


def present_modules() -> List[str]:
    """List the top-level modules and the plugins in this process, whoever imported them."""
    tops = {_top(name) for name in list(sys.modules)}
    return sorted(tops.union(name for name in plugins.PACKAGES if name in sys.modules))


def _note(importer: Any, name: str) -> None:
    if _under_way:
        # An extension module has no frame, so its imports seem to be importlib's, which all use.
        is_extension = _top(importer) in ("importlib", "_frozen_importlib")
        _imports[_under_way[-1] if is_extension else _top(importer)].add(_top(name))
    else:
        _used.add(_top(_STANDS_FOR.get(name) or name))


def _top(name: Any) -> str:
    return str(name).partition(".")[0]
