"""Takes an environment's files as they are at a git ref."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from crossload.environments.requirements import included_by
from crossload.errors import UsageError
from crossload.folders import cache_folder, whole_file

# An export reads these from the lock's folder.
_BESIDE = ("pyproject.toml", ".python-version")


def at_ref(path: Path, ref: str) -> Path:
    """Its place in a copy of the commit, which holds only what is needed to read it."""
    folder = next(parent for parent in path.parents if parent.is_dir())
    top = Path(_git(folder, "rev-parse", "--show-toplevel").decode().strip())
    try:
        verify = "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}"
        commit = _git(top, *verify).decode().strip()
    except UsageError as error:
        raise UsageError(
            f"this repository has no commit {ref}. A CI checkout often has only its own branch: "
            "fetch the other, as with `fetch-depth: 0`."
        ) from error
    copy = cache_folder() / "refs" / commit
    name = Path(os.path.relpath(folder.resolve() / path.relative_to(folder), top.resolve()))
    listed = set(map(os.fsdecode, _git(top, "ls-tree", "-rz", "--name-only", commit).split(b"\0")))
    if name.as_posix() not in listed:
        raise UsageError(f"{name} is not in {ref}.")
    pending, seen = [name, *_projects(name, listed)], set()
    for inner in pending:
        if inner not in seen and inner.as_posix() in listed:
            seen.add(inner)
            if not (copy / inner).exists():
                with whole_file(copy / inner) as file:
                    file.write(_git(top, "cat-file", "blob", f"{commit}:{inner.as_posix()}"))
            pending += (Path(os.path.relpath(other, copy)) for other in included_by(copy / inner))
    return copy / name


def _projects(name: Path, listed: set[str]) -> Iterator[Path]:
    """A workspace's members have a pyproject.toml each."""
    yield from map(name.with_name, _BESIDE)
    for other in map(Path, listed) if name.name == "uv.lock" else ():
        if other.name == _BESIDE[0] and other.is_relative_to(name.parent):
            yield other


def _git(folder: Path, *arguments: str) -> bytes:
    try:
        done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True)
    except FileNotFoundError:
        raise UsageError("`ref` needs git, which is not installed.") from None
    if done.returncode:
        raise UsageError(f"git failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
