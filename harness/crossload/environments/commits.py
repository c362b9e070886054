"""Files as a git commit has them, for an environment with `ref`."""

import os
import re
import subprocess
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, takewhile
from pathlib import Path
from typing import IO

from crossload.core.matrix import Commit
from crossload.util.errors import UsageError
from crossload.util.folders import atomic_write, cache_folder
from crossload.util.hashing import hash_file, hash_value
from crossload.util.locking import file_lock, scratch
from crossload.util.verbose import log

_LINK = "120000"
_PROGRAM = "100755"
_SUBMODULE = "160000"
_MAX_LINKS = 8
_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\noid sha256:(\w{64})\n")
_MAX_POINTER = 1024


def find_commit(path: Path, ref: str) -> Commit:
    """In the repository that holds this path."""
    folder = next(parent for parent in path.parents if parent.is_dir())
    top = Path(os.fsdecode(_git(folder, "rev-parse", "--show-toplevel")).strip())
    try:
        found = _git(top, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    except UsageError as error:
        raise UsageError(
            f"this repository has no commit {ref}. A CI checkout often has only its own branch: "
            "fetch the other, as with `fetch-depth: 0`."
        ) from error
    return Commit(ref, found.decode().strip(), top.resolve())


@dataclass
class View:
    """Some paths of the working tree, as they are at a commit."""

    # Where each file's content is.
    sources: dict[Path, Path] = field(default_factory=dict)
    # The files that the commit lacks, which are the working tree's.
    borrowed: list[Path] = field(default_factory=list)
    # It leaves out a file that was added since.
    withholds: bool = False

    @property
    def differs(self) -> bool:
        return self.withholds or any(path != source for path, source in self.sources.items())

    def place(self, path: Path) -> Path:
        """Where a path of the working tree is to be found."""
        return self._folder.joinpath(*path.parts[1:]) if self.differs else path

    @cached_property
    def _folder(self) -> Path:
        """Links, under the files' whole paths, so that one stands to another as it did."""
        links = {str(path): str(source) for path, source in self.sources.items()}
        folder = cache_folder() / "refs" / hash_value(links)
        with file_lock(f"view-{folder.name}"), scratch(cache_folder() / "builds") as work:
            if not folder.exists():
                (work / "view").mkdir()
                for path, source in self.sources.items():
                    link = work.joinpath("view", *path.parts[1:])
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(source)
                folder.parent.mkdir(exist_ok=True)
                (work / "view").rename(folder)
        return folder


class Checkout:
    """One commit beside the working tree. Only the files that differ are taken out of git."""

    def __init__(self, commit: Commit) -> None:
        self.commit = commit
        self._copy = cache_folder() / "refs" / commit.id

    def names(self, path: Path) -> dict[Path, str]:
        """The files at or below a path, each with its name in the commit. Links are followed."""
        name = self._name(path)
        return dict(self._below(path, name, _MAX_LINKS)) if name else {}

    def copy_of(self, name: str, link: str | None = None) -> Path:
        """Its place in a copy of the commit, or that of a link to it. Files come when asked for."""
        target = self._copy / (link or name)
        if not target.exists():
            with atomic_write(target) as file:
                self._cat("--filters", name, file)
            target.chmod(0o755 if self._modes[name] == _PROGRAM else 0o644)
        return target

    def add(
        self,
        view: View,
        path: Path,
        present: Iterable[Path],
        keep: Callable[[Path], bool] = bool,
        borrow: bool = False,
    ) -> None:
        """Add what is at a path to a view. `present` has the working tree's files there.

        Those that were added to git since the commit are left out, unless `borrow` is set or the
        commit has nothing at that path.
        """
        names = {
            file: name
            for file, name in self.names(path).items()
            if keep(file) and not any(part[0] == "." for part in file.relative_to(path).parts)
        }
        view.sources |= {file: self._source(file, name) for file, name in names.items()}
        for file in (file for file in present if file not in view.sources):
            if names and not borrow and self.is_newer(file):
                view.withholds = True
            else:
                view.sources[file] = file
                view.borrowed.append(file)

    def is_newer(self, path: Path) -> bool:
        """Whether git tracks a file that the commit lacks."""
        return not self._differing.isdisjoint([self._name(path), self._name(path.resolve())])

    def _source(self, path: Path, name: str) -> Path:
        own = self.commit.top / name
        if own.is_file() and (name not in self._differing or self._is_pointer_to(name, own)):
            return path if path.resolve() == own else own
        return self.copy_of(name)

    def _is_pointer_to(self, name: str, file: Path) -> bool:
        """Where Git LFS is not set up, git cannot tell that the two are the same."""
        if int(self._cat("-s", name)) >= _MAX_POINTER:
            return False
        pointer = _LFS_POINTER.match(self._cat("blob", name))
        return pointer is not None and pointer[1].decode() == hash_file(file)

    def _name(self, path: Path) -> str | None:
        """None outside the repository, which may itself be reached through a link."""
        for parent in reversed((path, *path.parents)):
            if parent.resolve().is_relative_to(self.commit.top):
                real = parent.resolve() / path.relative_to(parent)
                return real.relative_to(self.commit.top).as_posix()
        return None

    def _below(self, path: Path, name: str, links: int) -> Iterator[tuple[Path, str]]:
        for head in (*reversed(Path(name).parents), Path(name)):
            if self._modes.get(head.as_posix()) == _LINK:
                target = os.fsdecode(self._cat("blob", head.as_posix()))
                followed = os.path.normpath(head.parent / target / Path(name).relative_to(head))
                if links:
                    yield from self._below(path, followed, links - 1)
                return
        if name in self._modes:
            yield path, name
            return
        prefix = "" if name == "." else f"{name}/"
        later = islice(self._sorted, bisect_left(self._sorted, prefix), None)
        for inner in takewhile(lambda other: other.startswith(prefix), later):
            if self._modes[inner] == _LINK:
                yield from self._below(path / inner[len(prefix) :], inner, min(links, 2))
            else:
                yield path / inner[len(prefix) :], inner

    @cached_property
    def _modes(self) -> Mapping[str, str]:
        entries = (entry.split("\t", 1) for entry in self._list("ls-tree", "-rz", self.commit.id))
        return {name: head[:6] for head, name in entries if not head.startswith(_SUBMODULE)}

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._modes)

    @cached_property
    def _differing(self) -> set[str]:
        """The files that git tracks on either side, and that the working tree has otherwise."""
        return set(self._list("diff", "--name-only", "--no-renames", "-z", self.commit.id, "--"))

    def _list(self, *arguments: str) -> list[str]:
        return os.fsdecode(_git(self.commit.top, *arguments)).split("\0")[:-1]

    def _cat(self, kind: str, name: str, into: IO[bytes] | None = None) -> bytes:
        return _git(self.commit.top, "cat-file", kind, f"{self.commit.id}:{name}", into=into)


def _git(folder: Path, *arguments: str, into: IO[bytes] | None = None) -> bytes:
    log.debug("git -C %s %s", folder, " ".join(arguments))
    try:
        done = subprocess.run(
            ["git", "-C", folder, *arguments],
            stdout=into or subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
    except FileNotFoundError:
        raise UsageError("`ref` needs git, which is not installed.") from None
    if done.returncode:
        raise UsageError(f"git failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
