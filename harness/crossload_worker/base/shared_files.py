"""Keeps Python code from changing the files that a local environment shares with others.

It gets the error that it would get in a container, where the whole environment is read-only.
"""

import errno
import os
import sys
from typing import Any, Tuple

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_TRUNC
# The first kind changes a file under all of its names. Each has this many paths.
_IN_PLACE = {"open": 1, "os.truncate": 1, "os.chmod": 1}
_BY_NAME = {"os.mkdir": 1, "os.remove": 1, "os.rename": 2, "shutil.rmtree": 1}
_EVENTS = {**_IN_PLACE, **_BY_NAME}
_OWN, _BASE = (os.path.join(os.path.realpath(p), "") for p in (sys.prefix, sys.base_prefix))


def protect() -> None:
    if hasattr(sys, "addaudithook"):
        sys.addaudithook(_audit)


def _audit(event: str, arguments: Tuple[Any, ...]) -> None:
    if event not in _EVENTS or (event == "open" and not arguments[2] & _WRITING):
        return
    for given in arguments[: _EVENTS[event]]:
        if isinstance(given, (str, bytes, os.PathLike)):
            path = os.fsdecode(given)
            if _is_shared(path, is_in_place=event in _IN_PLACE):
                raise OSError(errno.EROFS, "Other environments share this file", path)


def _is_shared(path: str, is_in_place: bool) -> bool:
    if "__pycache__" in path:  # Python checks bytecode against its source.
        return False
    folder, name = os.path.split(path)
    real = os.path.realpath(path) if is_in_place else os.path.join(os.path.realpath(folder), name)
    if real.startswith(_OWN):
        return is_in_place and os.path.isfile(real) and os.stat(real).st_nlink > 1
    return real.startswith(_BASE)
