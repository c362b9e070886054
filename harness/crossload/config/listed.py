"""An environment's `requirements:`, with its `ref`, `extras` and `groups`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from crossload.core.matrix import Commit
from crossload.environments.exports import Exported, Wanted, is_conda_file, is_project_lock
from crossload.environments.locks import LockStore
from crossload.environments.requirements import read_requirements
from crossload.util.errors import UsageError
from crossload.util.yaml_nodes import Node

KEYS = ("requirements", "ref", "extras", "groups")


@dataclass(frozen=True)
class Resolver:
    """Answers what a matrix leaves to an index, to git or to another tool's lock.

    This one only reads files, so that loading a matrix has no side effect. It passes over what it
    would have to export, and so is good for names alone. project.listings has the one that asks.
    """

    locks: LockStore

    def latest(self, family: str, count: int) -> list[str]:
        recorded = self.locks.recorded_latest(family, count)
        if recorded is None:
            raise UnresolvedError(f"the last releases of {family} are not locked yet.")
        return recorded

    def commit(self, path: Path, ref: str) -> Commit | None:
        return None

    def package(self, path: Path, commit: Commit) -> Path:
        return path

    def export(self, path: Path, commit: Commit | None, wanted: Wanted) -> Exported | None:
        is_plain = path.is_file() and not is_project_lock(path) and not is_conda_file(path)
        return Exported(path) if is_plain else None


class UnresolvedError(UsageError):
    """Even the names of the environments are unknown until an index is asked."""


def read_ref(settings: Mapping[str, Node], resolver: Resolver) -> Commit | None:
    if "ref" not in settings or "requirements" not in settings:
        return None
    node = settings["requirements"]
    ref = settings["ref"].text()
    try:
        return resolver.commit(node.as_path(), ref)
    except UsageError as error:
        node.fail(str(error))


def read_listed(
    settings: Mapping[str, Node], commit: Commit | None, resolver: Resolver
) -> Exported | None:
    if not (node := settings.get("requirements")):
        for key in KEYS:
            if key in settings:
                settings[key].fail(f"`{key}` goes with `requirements`.")
        return None
    path = node.as_path() if "ref" in settings else node.path()
    chosen = {k: [item.text() for item in settings[k].each()] for k in KEYS[2:] if k in settings}
    if chosen and not is_project_lock(path):
        node.fail("`extras` and `groups` are for uv.lock, poetry.lock and pylock.toml.")
    try:
        found = resolver.export(path, commit, Wanted(**chosen))
    except UsageError as error:
        node.fail(str(error))
    if found is None:
        return None
    listed = read_requirements(found.requirements)
    if not listed.lines and not found.conda:
        node.fail(f"{node.text()} lists no package. Did its export fail?")
    if commit and listed.has_paths:
        node.fail(
            f"{node.text()} names a local package, which `ref` cannot take from {commit.ref}."
        )
    return found
