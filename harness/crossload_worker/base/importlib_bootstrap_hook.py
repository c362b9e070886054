"""Reports every absolute import, even of a module that is loaded already.

`warnings` passes over the frames of a file with this name, as it does over importlib's own. So a
warning at import still points to the importer.
"""

import builtins
import importlib
import sys
from contextlib import contextmanager
from typing import Any, Callable, Iterator

_PLAIN = builtins.__import__, importlib.import_module


def install(report: Callable[[Any, str], None]) -> None:
    """`report` is given the name of the importer, and that of the module."""
    statement, function = builtins.__import__, importlib.import_module

    def import_statement(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        if not level:
            report((globals or sys._getframe(1).f_globals).get("__name__"), name)
        return statement(name, globals, locals, fromlist, level)

    def import_module(name: str, package: Any = None) -> Any:
        report(sys._getframe(1).f_globals.get("__name__"), name)
        return function(name, package)

    builtins.__import__ = import_statement
    importlib.import_module = import_module


@contextmanager
def paused() -> Iterator[None]:
    """For a tracer that follows each Python frame, and would take the hook for the model's code."""
    hooks = builtins.__import__, importlib.import_module
    builtins.__import__, importlib.import_module = _PLAIN
    try:
        yield
    finally:
        builtins.__import__, importlib.import_module = hooks
