"""A repository's own files, and what git knows of them."""

import os
import subprocess
from functools import cached_property
from pathlib import Path

from crossload.util.folders import own_files

_INSTALLED = ("site-packages", "dist-packages")
# Where tools leave copies and trial runs. A folder counts as one only if git ignores it.
_CACHES = ("build", "dist", "tmp", "temp", "mlruns", "mlartifacts", "wandb", "lightning_logs")


class Tree:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def name(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.root)).as_posix()

    def folders(self, path: Path) -> tuple[str, ...]:
        """The names of those between the root and a path."""
        return path.relative_to(self.root).parts[:-1]

    @cached_property
    def files(self) -> list[Path]:
        found = own_files(self.root, lambda name: name not in _INSTALLED)
        return [file for file in found if os.access(file, os.R_OK) and not self._is_cached(file)]

    @cached_property
    def top(self) -> Path | None:
        """The top of the git repository, if it is in one."""
        found = self._git("rev-parse", "--show-toplevel")
        return Path(found) if found else None

    @cached_property
    def default_ref(self) -> str | None:
        """The branch that pull requests go to, as the remote has it if there is one."""
        usual = ("main", "master", "trunk", "develop")
        refs = [
            self._git("symbolic-ref", "--short", "refs/remotes/origin/HEAD"),
            *(f"origin/{name}" for name in usual),
            *usual,
            self._git("symbolic-ref", "--short", "HEAD"),
        ]
        return next((ref for ref in refs if ref and self._has(f"{ref}^{{commit}}")), None)

    def is_committed(self, path: Path) -> bool:
        """Whether the default branch has it."""
        return bool(self.default_ref) and self._has(f"{self.default_ref}:./{self.name(path)}")

    def is_ignored(self, path: Path) -> bool:
        return not self._ignored.isdisjoint([path, *path.parents])

    @cached_property
    def _ignored(self) -> set[Path]:
        listed = self._git("ls-files", "-oiz", "--exclude-standard", "--directory") or ""
        return {self.root / name for name in listed.split("\0") if name} - {self.root}

    def _is_cached(self, file: Path) -> bool:
        names = (name.lower() for name in self.folders(file))
        return any(name in _CACHES or "cache" in name for name in names) and self.is_ignored(file)

    def _has(self, revision: str) -> bool:
        return bool(self._git("rev-parse", "--verify", "--quiet", "--end-of-options", revision))

    def _git(self, *arguments: str) -> str | None:
        try:
            done = subprocess.run(["git", "-C", self.root, *arguments], capture_output=True)
        except FileNotFoundError:
            return None
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")
