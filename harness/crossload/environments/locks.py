"""The images/ folder: finds the lock that is current for an environment, or makes it."""

import json
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from packaging.version import InvalidVersion, Version

from crossload.environments import catalogue, platforms, pypi
from crossload.environments.lock import SCHEMA, Lock, damaged, read_lock_file
from crossload.environments.requirements import read_requirements
from crossload.errors import UsageError
from crossload.folders import cache_folder, write_whole
from crossload.hashing import hash_value
from crossload.matrix import Environment

_DAY = 24 * 3600


@dataclass(frozen=True)
class Locks:
    # The matrix's folder.
    root: Path
    # Refuse to make a lock (--locked).
    frozen: bool = False
    # Make every lock anew (--upgrade).
    upgrade: bool = False
    # Take a lock that was made for the same request in the last day, in whichever folder.
    shared: bool = False
    # Where they are kept, if that is not images/.
    folder: Path | None = None
    platform: platforms.Platform = field(default_factory=platforms.current)

    def path(self, name: str, kind: str = "lock") -> Path:
        return (self.folder or self.root / "images") / f"{name}.{self.platform.name}.{kind}"

    def current(self, environment: Environment) -> Lock | None:
        path = self.path(environment.lock_name)
        if self.upgrade or not path.exists():
            return None
        lock = Lock.load(path)
        local = [(self.root / p.path, p.sha256) for p in lock.pypi if p.path is not None]
        unchanged = all(at.exists() and [pypi.hash_local(at)] == hashes for at, hashes in local)
        return lock if unchanged and lock.request == self.request(environment) else None

    def make(self, environment: Environment, say: Callable[[str], None]) -> Lock:
        request = self.request(environment)
        recent = cache_folder() / "locks" / f"{request}.{self.platform.name}.lock"
        if self.shared and recent.exists() and time.time() - recent.stat().st_mtime < _DAY:
            lock = Lock.load(recent)
        else:
            from crossload.environments.solve import solve  # Slow to import, and seldom needed.

            platform = self.platform
            lock = Lock(platform.name, request, *solve(environment, platform, self.root, say))
            if self.shared and not any(package.path for package in lock.pypi):
                lock.save(recent)
        lock.save(self.path(environment.lock_name))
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
        from crossload.environments import releases

        entry, platform = catalogue.framework(family), self.platform
        found: list[Version] = []
        if listed := releases.on_conda(entry, platform):
            minors = {v.release[:2]: v for v in sorted(listed) if not v.is_prerelease}
            found = list(minors.values())[-count:]
        else:
            index, limit = pypi.Index(platform, self.root), ""
            while len(found) < count and (v := index.newest(entry.name + limit)):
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

    def request(self, environment: Environment) -> str:
        file = environment.requirements
        # Only where they are in use, so that other locks stay current.
        optional = {
            "open": environment.python_is_open,
            "companions": sorted(environment.companions),
            "cuda": environment.needs_gpu,
            "near": environment.preferred and [environment.preferred, environment.bounds],
        }
        return hash_value(
            {
                "python": environment.python,
                "conda": sorted(environment.conda),
                "packages": sorted(environment.packages),
                "paths": sorted(os.path.relpath(path, self.root) for path in environment.paths),
                "requirements": read_requirements(file).lines if file else [],
                **{name: value for name, value in optional.items() if value},
            }
        )
