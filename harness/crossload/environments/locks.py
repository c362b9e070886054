"""The images/ folder: finds the lock that is current for an environment, or makes it."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from crossload.environments import catalogue, platforms, pypi
from crossload.environments.lock import SCHEMA, CondaPackage, Lock, damaged, read_lock_file
from crossload.environments.requirements import read_requirements
from crossload.environments.versions import parse_version
from crossload.errors import EnvError, UsageError
from crossload.folders import write_whole
from crossload.hashing import hash_value
from crossload.matrix import Environment


@dataclass(frozen=True)
class Locks:
    # The matrix's folder.
    root: Path
    # Refuse to make a lock (--locked).
    frozen: bool = False
    # Make every lock anew (--upgrade).
    upgrade: bool = False

    def path(self, name: str, kind: str = "lock") -> Path:
        return self.root / "images" / f"{name}.{platforms.current().name}.{kind}"

    def current(self, environment: Environment) -> Lock | None:
        path = self.path(environment.name)
        if self.upgrade or not path.exists():
            return None
        lock = Lock.load(path)
        local = [(self.root / p.path, p.sha256) for p in lock.pypi if p.path is not None]
        unchanged = all(at.exists() and [pypi.hash_local(at)] == hashes for at, hashes in local)
        return lock if unchanged and lock.request == self._request(environment) else None

    def make(self, environment: Environment) -> Lock:
        from crossload.environments import conda  # Slow to import, and seldom needed.

        path = self.path(environment.name)
        platform = platforms.current()
        solved = conda.solve(environment.python, environment.conda, platform)
        provided = {catalogue.project(p.name): p.version for p in solved if p.python}
        _refuse_overlap(environment, provided)
        # The worker needs numpy.
        lines = [*environment.packages, *([] if "numpy" in provided else ["numpy"])]
        lines += [local.resolve().as_uri() for local in environment.paths]
        if environment.requirements:
            lines.append(f"-r {environment.requirements.resolve().as_uri()}")
        pins = {name: version for name, version in provided.items() if parse_version(version)}
        resolved = pypi.resolve(lines, _python(solved), platform, self.root, pins) if lines else ()
        lock = Lock(platform.name, self._request(environment), solved, resolved)
        lock.save(path)
        return lock

    def latest(self, family: str, count: int) -> list[str]:
        """The newest patch of a family's last minor releases, as they were when first asked."""
        path = self.path(family, "releases.lock")
        if path.exists() and not self.upgrade:
            data = read_lock_file(path)
            try:
                if data["last"] == count:
                    return [str(Version(version)) for version in data["versions"]]
            except (KeyError, TypeError, InvalidVersion) as error:
                raise damaged(path, error) from error
        self.refuse_if_frozen(path)
        versions = [str(version) for version in self._latest(family, count)]
        content = {"schema": SCHEMA, "last": count, "versions": versions}
        write_whole(path, json.dumps(content, indent=1) + "\n")
        return versions

    def _latest(self, family: str, count: int) -> list[Version]:
        from crossload.environments import conda

        entry, platform = catalogue.framework(family), platforms.current()
        found: list[Version] = []
        if spec := next((pin for pin in entry.conda if "{version}" in pin), None):
            listed = filter(
                None, map(parse_version, conda.versions(spec.format(version="*"), platform))
            )
            minors = {v.release[:2]: v for v in sorted(listed) if not v.is_prerelease}
            found = list(minors.values())[-count:]
        else:
            limit = ""
            while len(found) < count and (
                v := pypi.newest(entry.name + limit, platform, self.root)
            ):
                found.insert(0, v)
                limit = f"<{v.major}.{v.minor}"
        if not found:
            raise UsageError(f"The index has no release of {family} for {platform.name}.")
        return found

    def refuse_if_frozen(self, path: Path) -> None:
        if self.frozen:
            state = "is out of date" if path.exists() else "is missing"
            raise UsageError(
                f"{os.path.relpath(path)} {state}, and --locked forbids making it.\n"
                "Run `crossload lock`, and commit images/."
            )

    def _request(self, environment: Environment) -> str:
        file = environment.requirements
        return hash_value(
            {
                "python": environment.python,
                "conda": sorted(environment.conda),
                "packages": sorted(environment.packages),
                "paths": sorted(os.path.relpath(path, self.root) for path in environment.paths),
                "requirements": read_requirements(file).lines if file else [],
            }
        )


def _refuse_overlap(environment: Environment, provided: dict[str, str]) -> None:
    named = [Requirement(line) for line in environment.packages]
    if environment.requirements:
        named += read_requirements(environment.requirements).named
    for requirement in named:
        version = provided.get(catalogue.project(requirement.name))
        if version and not requirement.specifier.contains(version, prereleases=True):
            raise EnvError(
                f"{requirement} is asked of PyPI, but the conda packages bring {version}.\n"
                "A package can come from only one of the two: move the pin to `conda:`."
            )


def _python(solved: tuple[CondaPackage, ...]) -> str:
    version = next(package.version for package in solved if package.name == "python")
    return re.sub(r"[a-z].*", "", version)
