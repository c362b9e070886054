"""The native libraries that this process has loaded."""

import ctypes
import os
import re
import sys
from contextlib import suppress
from typing import Any, Dict, List, Sequence

_UNKNOWN = "unknown"
_LIBRARY = re.compile(rb"/.*\.so(\.[\d.]+)?$")
preloaded: List[str] = []


def preload(names: Sequence[str]) -> None:
    """A wheel with a search path of its own would not find these in the environment."""
    for name in names:
        ctypes.CDLL(name)
        preloaded.append(name)


def loaded() -> List[str]:
    with suppress(OSError), open("/proc/self/maps", "rb") as maps:
        paths = {line.split(None, 5)[-1] for line in maps.read().splitlines()}
        return sorted(os.fsdecode(path) for path in paths if _LIBRARY.match(path))
    return []


def off_the_path(temporary: Sequence[str]) -> List[str]:
    """List the libraries that a hash of Python's path does not cover."""
    covered = [os.path.join(os.path.realpath(folder), "") for folder in sys.path]
    passing = tuple(os.path.join(os.path.realpath(folder), "") for folder in temporary)

    def is_covered(path: str) -> bool:
        return any(path.startswith(top) and "/." not in path[len(top) - 1 :] for top in covered)

    return [path for path in loaded() if not path.startswith(passing) and not is_covered(path)]


def cuda_versions() -> Dict[str, str]:
    """Each is unknown where it is linked into the framework."""
    found = {"cuda": _UNKNOWN, "cudnn": _UNKNOWN}
    for path in loaded():
        if re.match(r"libcudart[.-]", os.path.basename(path)):
            number = ctypes.c_int()
            ctypes.CDLL(path).cudaRuntimeGetVersion(ctypes.byref(number))
            found["cuda"] = f"{number.value // 1000}.{number.value % 1000 // 10}"
        elif re.match(r"libcudnn[.-]", os.path.basename(path)):
            found["cudnn"] = cudnn_version(ctypes.CDLL(path).cudnnGetVersion())
    return found


def cudnn_version(number: Any) -> str:
    if not number:
        return _UNKNOWN
    major, rest = divmod(number, 10_000 if number >= 90_000 else 1000)
    return f"{major}.{rest // 100}.{rest % 100}"
