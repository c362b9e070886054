"""Checks the versions that a worker reports against its lock."""

from collections.abc import Mapping

from packaging.version import InvalidVersion, Version

from crossload.catalogue.frameworks import MODULES, project
from crossload.environments.lock import Lock


def parse_version(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None


def discrepancies(
    lock: Lock, python: str, packages: Mapping[str, str], modules: Mapping[str, str]
) -> list[str]:
    """`packages` is what their metadata says, and `modules` what the imported code says."""
    installed = {project(name): version for name, version in packages.items()}
    found = []

    def differs(name: str, actual: str | None) -> None:
        found.append(f"{name} is {actual or 'missing'}, but the lock has {lock.versions.get(name)}")

    if not _same_release(python, lock.versions.get("python")):
        differs("python", python)
    # conda's names and versions are its own, so only PyPI's can be held to the metadata.
    for package in lock.pypi:
        name = project(package.name)
        actual = installed.get(name)
        if actual is None or (package.version and not _same(actual, package.version)):
            differs(name, actual)
    for name, own in MODULES.items():
        actual = modules.get(own[0]) if own else None
        if actual and lock.versions.get(name) and not _same_release(actual, lock.versions[name]):
            differs(name, actual)
    return list(dict.fromkeys(found))


def _same(actual: str, locked: str) -> bool:
    return actual == locked or (parse_version(actual) or actual) == parse_version(locked)


def _same_release(actual: str, locked: str | None) -> bool:
    """Builds add suffixes of their own: conda's PyTorch 2.5.1 calls itself 2.5.1.post108."""
    one = parse_version(actual)
    other = parse_version(locked or "")
    if one is None or other is None:
        return actual == locked
    return Version(one.base_version) == Version(other.base_version)
