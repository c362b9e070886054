"""Installs a lock into a folder of the cache, which shares all it can with the others there.

A lock with no Python package from conda-forge becomes a virtual environment, on a Python that is
installed once. Conda's Python packages look for their files below `sys.prefix`, so a lock with any
has a Python of its own. Either way, a package's files are hard links to one unpacked copy.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crossload.environments.install import (
    LockedEnvironment,
    install_conda,
    install_pypi,
    refuse_overlap,
)
from crossload.runtimes.bytecode import share_bytecode
from crossload.util.errors import EnvError
from crossload.util.folders import cache_folder, empty, remove
from crossload.util.locking import file_lock

_COMPLETE = ".crossload-complete"


def prefix_of(locked: LockedEnvironment) -> Path:
    return cache_folder() / "environments" / locked.lock.build_key[:16]


def is_installed(locked: LockedEnvironment) -> bool:
    prefix = prefix_of(locked)
    is_virtual = (prefix / "pyvenv.cfg").exists()
    return _is_complete(prefix) and (not is_virtual or _is_complete(_shared_python(locked)))


def install(locked: LockedEnvironment) -> None:
    """No bytecode is compiled: the folders are writable, so Python keeps what it needs."""
    prefix = prefix_of(locked)
    with file_lock(f"prefix-{prefix.name}"):
        if is_installed(locked):
            return
        with _filling(prefix):
            if any(package.python for package in locked.lock.conda):
                _install_conda(locked, prefix)
                refuse_overlap(locked, prefix)
                _install_pypi(locked, prefix, prefix)
            else:
                base = _ensure_shared_python(locked)
                _install_pypi(locked, prefix, base)
                _make_virtual(locked, prefix, base)
            share_bytecode(prefix)


def uninstall(locked: LockedEnvironment) -> None:
    prefix = prefix_of(locked)
    with file_lock(f"prefix-{prefix.name}"):
        (prefix / _COMPLETE).unlink(missing_ok=True)
        remove(prefix)


def _shared_python(locked: LockedEnvironment) -> Path:
    return cache_folder() / "pythons" / locked.lock.conda_digest[:16]


def _ensure_shared_python(locked: LockedEnvironment) -> Path:
    base = _shared_python(locked)
    with file_lock(f"python-{base.name}"):
        if not _is_complete(base):
            with _filling(base):
                _install_conda(locked, base)
    return base


def _is_complete(prefix: Path) -> bool:
    return (prefix / _COMPLETE).exists()


@contextmanager
def _filling(prefix: Path) -> Iterator[None]:
    (prefix / _COMPLETE).unlink(missing_ok=True)
    remove(prefix)
    try:
        yield
    except EnvError:
        remove(prefix)
        raise
    (prefix / _COMPLETE).touch()


def _install_conda(locked: LockedEnvironment, prefix: Path) -> None:
    install_conda(locked, locked.lock.conda, prefix, cache_folder() / "downloads", str(prefix))
    # These record each download's URL, which may hold a credential.
    empty(prefix / "conda-meta")


def _install_pypi(locked: LockedEnvironment, prefix: Path, base: Path) -> None:
    python, downloads = base / "bin" / "python", cache_folder() / "downloads"
    install_pypi(locked, locked.lock.pypi, python, prefix, downloads, str(prefix))


def _make_virtual(locked: LockedEnvironment, prefix: Path, base: Path) -> None:
    """As PEP 405 has it. conda's libraries and programs are where `sys.prefix` leads, too."""
    minor = ".".join(locked.python.version.split(".")[:2])
    (prefix / "lib" / f"python{minor}" / "site-packages").mkdir(parents=True, exist_ok=True)
    (prefix / "bin").mkdir(exist_ok=True)
    _link_what_is_missing(base, prefix, {base / _COMPLETE, *base.glob("lib/python3*")})
    settings = f"home = {base / 'bin'}\ninclude-system-site-packages = false\n"
    (prefix / "pyvenv.cfg").write_text(settings, encoding="utf-8")


def _link_what_is_missing(source: Path, target: Path, left_out: set[Path]) -> None:
    for entry in set(source.iterdir()) - left_out:
        if not (own := target / entry.name).exists():
            own.symlink_to(entry)
        elif own.is_dir() and entry.is_dir():
            _link_what_is_missing(entry, own, left_out)
