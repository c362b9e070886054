"""Takes an environment's files as they are at a git ref."""

import os
from collections.abc import Iterator
from pathlib import Path

from crossload.environments.commits import Checkout, View
from crossload.environments.local_packages import local_files
from crossload.environments.requirements import included_by
from crossload.util.errors import UsageError
from crossload.util.folders import display_path

# An export reads these from the lock's folder.
_BESIDE = ("pyproject.toml", ".python-version")


def requirements_at(checkout: Checkout, path: Path) -> Path:
    """The commit's copy of a requirements file or a lock, with all that is needed to read it."""
    if (name := checkout.names(path).get(path)) is None:
        raise UsageError(f"{display_path(path)} is not in {checkout.commit.ref}.")
    top = checkout.commit.top
    seen = set[Path]()
    pending = [top / name, *_projects(checkout, top / name)]
    for wanted in pending:
        names = {} if wanted in seen else checkout.names(wanted)
        seen.add(wanted)
        for file, real in names.items():
            copy = checkout.copy_of(real, file.relative_to(top).as_posix())
            if file == wanted:  # And not a wheel in a folder.
                included = (os.path.relpath(other, copy.parent) for other in included_by(copy))
                pending += (Path(os.path.normpath(file.parent / other)) for other in included)
    return checkout.copy_of(name)


def package_at(checkout: Checkout, path: Path) -> Path:
    """A local wheel or project. One that the commit lacks is the working tree's."""
    view = View()
    checkout.add(view, path, local_files(path))
    return view.place(path)


def _projects(checkout: Checkout, lock: Path) -> Iterator[Path]:
    """A workspace's members have a pyproject.toml each."""
    yield from map(lock.with_name, _BESIDE)
    if lock.name == "uv.lock":
        yield from (path for path in checkout.names(lock.parent) if path.name == _BESIDE[0])
