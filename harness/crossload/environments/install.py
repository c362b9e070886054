"""Installs a lock into folders on the host. Both runtimes start from this."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from crossload.core.matrix import Environment
from crossload.environments import pypi
from crossload.environments.lock import Lock
from crossload.environments.requirements import index_options
from crossload.util.errors import EnvError


@dataclass(frozen=True)
class LockedEnvironment:
    """An environment with its lock."""

    environment: Environment
    lock: Lock
    # The matrix's folder, which local packages are relative to.
    root: Path


def install_conda(locked: LockedEnvironment, prefix: Path, downloads: Path, final: str) -> None:
    """Install Python and the conda packages in `prefix`, to be run from the folder `final`."""
    from crossload.environments import conda  # Slow to import, and seldom needed.

    conda.install(locked.lock.conda, prefix, downloads / "conda", final)


def install_pypi(
    locked: LockedEnvironment, python: Path, prefix: Path, downloads: Path, final: str
) -> None:
    """Install the PyPI packages in `prefix`, to be run from the folder `final`."""
    # conda and PyPI name some packages differently, so only now is every overlap in sight.
    infos = python.parents[1].glob("lib/*/site-packages/*-info")
    present = {canonicalize_name(info.stem.partition("-")[0]) for info in infos}
    if overlap := sorted(package.name for package in locked.lock.pypi if package.name in present):
        raise EnvError(
            f"{', '.join(overlap)} would come from both conda-forge and PyPI.\n"
            "Move the packages that depend on it from `packages:` to `conda:`."
        )
    options = index_options(locked.environment)
    pypi.install(locked.lock.pypi, options, python, prefix, downloads / "uv", locked.root)
    if str(prefix) != final:
        _repoint_scripts(prefix / "bin", str(python), f"{final}/bin/python")


def compile_bytecode(python: Path, prefix: Path, final: str) -> None:
    """Without bytecode, every worker would take several times as long to import its framework."""
    for library in prefix.glob("lib/python3.*"):
        if not library.is_symlink():
            command = [str(python), "-I", "-m", "compileall", "-qq", "-j0", "-x", "/tests?/"]
            shown = f"{final}/lib/{library.name}"
            # Its status is no signal: packages ship files that are not meant for this Python.
            subprocess.run([*command, "-d", shown, str(library)], capture_output=True)


def _repoint_scripts(folder: Path, old: str, new: str) -> None:
    for script in filter(Path.is_file, folder.glob("*")):
        content = script.read_bytes()
        if content.startswith(b"#!") and old.encode() in content:
            script.write_bytes(content.replace(old.encode(), new.encode()))
