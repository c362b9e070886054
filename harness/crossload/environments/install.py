"""Installs a lock into folders on the host. Both runtimes start from this."""

import json
import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from crossload.core.matrix import Environment
from crossload.environments import pypi
from crossload.environments.lock import CondaPackage, Lock, PypiPackage
from crossload.environments.requirements import index_options
from crossload.util.errors import EnvError

_METADATA = re.compile(r"lib/[^/]+/site-packages/([^/-]+)(-[^/]*)?\.(dist|egg)-info(/|$)")
_SOURCES_FOR_A_PROCESS = 30
_COMPILE = """
import compileall, gc, json, os, sys
gc.disable()
for path in json.load(sys.stdin):
    compileall.compile_file(path, os.path.join(sys.argv[1], os.path.dirname(path)), quiet=2)
"""


@dataclass(frozen=True)
class LockedEnvironment:
    """An environment with its lock."""

    environment: Environment
    lock: Lock
    # The matrix's folder, which local packages are relative to.
    root: Path

    @property
    def python(self) -> CondaPackage:
        return next(package for package in self.lock.conda if package.name == "python")


def install_conda(
    locked: LockedEnvironment,
    packages: Sequence[CondaPackage],
    prefix: Path,
    downloads: Path,
    final: str,
) -> None:
    """Install these of the lock's packages in `prefix`, to be run from the folder `final`."""
    if packages:
        from crossload.environments import conda  # Slow to import, and seldom needed.

        conda.install(packages, prefix, downloads / "conda", final, locked.python)


def refuse_overlap(locked: LockedEnvironment, prefix: Path, more: Iterable[str] = ()) -> None:
    """`prefix` has conda's packages, and `more` the paths of any that are elsewhere."""
    # conda and PyPI name some packages differently, so only now is every overlap in sight.
    paths = [*more, *(str(p.relative_to(prefix)) for p in prefix.glob("lib/*/site-packages/*"))]
    present = {canonicalize_name(found[1]) for found in map(_METADATA.match, paths) if found}
    if overlap := sorted(package.name for package in locked.lock.pypi if package.name in present):
        raise EnvError(
            f"{', '.join(overlap)} would come from both conda-forge and PyPI.\n"
            "Move the packages that depend on it from `packages:` to `conda:`."
        )


def install_pypi(
    locked: LockedEnvironment,
    packages: Sequence[PypiPackage],
    python: Path,
    prefix: Path,
    downloads: Path,
    final: str,
) -> None:
    """Install these of the lock's packages in `prefix`, to be run from the folder `final`."""
    options = index_options(locked.environment)
    pypi.install(packages, options, python, prefix, downloads / "uv", locked.root)
    if str(python) != (own := f"{final}/bin/python"):
        _repoint_scripts(prefix / "bin", str(python), own)


def compile_bytecode(python: Path, prefix: Path, final: str) -> None:
    """Without bytecode, every worker would take several times as long to import its framework."""
    sources = []
    for library in prefix.glob("lib/python3.*"):
        for folder, below, names in () if library.is_symlink() else os.walk(library):
            below[:] = set(below) - {"test", "tests"}
            inner = os.path.relpath(folder, prefix)
            sources += [f"{inner}/{name}" for name in names if name.endswith(".py")]

    def compile_some(some: Sequence[str]) -> None:
        command = [str(python), "-ISB", "-c", _COMPILE, final]
        # Its status is no signal: packages ship files that are not meant for this Python.
        subprocess.run(command, input=json.dumps(some).encode(), cwd=prefix, capture_output=True)

    count = min(os.cpu_count() or 1, len(sources) // _SOURCES_FOR_A_PROCESS + 1)
    with ThreadPoolExecutor(count) as threads:
        list(threads.map(compile_some, [sources[first::count] for first in range(count)]))


def _repoint_scripts(folder: Path, old: str, new: str) -> None:
    for script in filter(Path.is_file, folder.glob("*")):
        content = script.read_bytes()
        if content.startswith(b"#!") and old.encode() in content:
            script.write_bytes(content.replace(old.encode(), new.encode()))
