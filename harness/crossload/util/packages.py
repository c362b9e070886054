"""The source files of crossload's own packages and its plugins', without importing them."""

import os
from collections.abc import Mapping
from functools import cache
from hashlib import sha256
from importlib.util import find_spec

from crossload.util.hashing import hash_value


@cache
def hash_package(name: str) -> str:
    return hash_value({path: sha256(text).hexdigest() for path, text in read_package(name).items()})


@cache
def read_package(name: str) -> Mapping[str, bytes]:
    """The packages above it are left empty: a plugin's own is for the host."""
    top, *inner = parts = name.split(".")
    spec = find_spec(top)  # To find an inner one would import those above it.
    assert spec
    assert spec.submodule_search_locations
    root = os.path.join(spec.submodule_search_locations[0], *inner)
    files = {"/".join([*parts[:depth], "__init__.py"]): b"" for depth in range(1, len(parts))}
    for folder, _, names in os.walk(root):
        for path in (f"{folder}/{file}" for file in names if file.endswith(".py")):
            with open(path, "rb") as source:
                files["/".join(parts) + path.removeprefix(root)] = source.read()
    return files
