"""Asks the index, git and other tools what a matrix leaves to them."""

from pathlib import Path

from crossload.config.listed import Resolver
from crossload.core.matrix import Commit
from crossload.environments.commits import Checkout, find_commit
from crossload.environments.exports import Exported, Wanted, export
from crossload.environments.refs import package_at, requirements_at


class OnlineResolver(Resolver):
    def latest(self, family: str, count: int) -> list[str]:
        return self.locks.latest(family, count)

    def commit(self, path: Path, ref: str) -> Commit:
        return find_commit(path, ref)

    def package(self, path: Path, commit: Commit) -> Path:
        return package_at(Checkout(commit), path)

    def export(self, path: Path, commit: Commit | None, wanted: Wanted) -> Exported:
        if commit:
            path = requirements_at(Checkout(commit), path)
        return export(path, self.locks.root, wanted)
