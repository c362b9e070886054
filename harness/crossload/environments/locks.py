"""The images/ folder: finds the lock that is current for an environment, or makes it."""

import json
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.version import InvalidVersion, Version

from crossload.catalogue import frameworks
from crossload.core.matrix import Environment
from crossload.environments import platforms, pypi
from crossload.environments.local_packages import hash_links, hash_local, local_releases
from crossload.environments.lock import SCHEMA, Lock, damaged, read_lock_file
from crossload.environments.pins import missed_pins
from crossload.environments.requirements import conda_pin, index_options, read_requirements
from crossload.environments.versions import parse_version
from crossload.util import network
from crossload.util.errors import EnvError, UsageError
from crossload.util.folders import cache_folder, write_text_atomically
from crossload.util.hashing import hash_value

_DAY = 24 * 3600


@dataclass(frozen=True)
class LockStore:
    # The matrix's folder.
    root: Path
    # Refuse to make a lock (--locked).
    frozen: bool = False
    # Make every lock anew (--upgrade).
    upgrade: bool = False
    # Keep no lock for over a day, and take one that is newer from whichever folder. One for
    # an environment that pins too little is never kept from an earlier run.
    shared: bool = False
    # Where they are kept, if that is not images/.
    folder: Path | None = None
    platform: platforms.Platform = field(default_factory=platforms.current)

    _started: float = field(default_factory=time.time)

    def path(self, name: str, kind: str = "lock") -> Path:
        return (self.folder or self.root / "images") / f"{name}.{self.platform.name}.{kind}"

    def current(self, environment: Environment, base: Lock | None = None) -> Lock | None:
        """`base` is the lock of its baseline, if it has one and that is at hand."""
        path = self.path(environment.lock_name)
        if self.upgrade or not path.exists():
            return None
        if environment.baseline and not (base := base or self.current(environment.baseline)):
            return None
        if self.shared and not self._is_recent(path, environment):
            return None
        lock = Lock.load(path)
        return lock if self._fits(lock, environment, base) else None

    def make(
        self, environment: Environment, say: Callable[[str], None], base: Lock | None = None
    ) -> Lock:
        if environment.baseline and not base:
            base = self.current(environment.baseline) or self.make(environment.baseline, say)
        path = self.path(environment.lock_name)
        request = _on_top_of(base, self.request(environment))
        sources = [network.indexes(index_options(environment), self.root), network.conda_channel()]
        recent = (
            cache_folder() / "locks" / f"{hash_value([request, sources])}.{self.platform.name}.lock"
        )
        if self.shared and recent.exists() and self._is_recent(recent, environment):
            lock = Lock.load(recent)
            made = recent.stat().st_mtime
            if self._fits(lock, environment, base):
                lock.save(path)
                os.utime(path, (made, made))
                return lock
        # Slow to import, and seldom needed.
        from crossload.environments.one_change import solve_from
        from crossload.environments.solve import solve

        # The solvers would blame the index for a cache that cannot be made.
        cache_folder().mkdir(parents=True, exist_ok=True)

        if base:
            solution = solve_from(environment, base, self.platform, self.root, say)
        else:
            solution = solve(environment, self.platform, self.root, say)
        lock = Lock(self.platform.name, request, *solution)
        if missed := list(missed_pins(environment, lock)):
            raise EnvError(f"it was not resolved as asked: {'; '.join(missed[:5])}.")
        for warning in _warn_of_source_builds(environment, lock):
            say(warning)
        if self.shared and not any(package.path for package in lock.pypi):
            lock.save(recent)
        lock.save(path)
        return lock

    def _is_recent(self, path: Path, environment: Environment) -> bool:
        """A package with no pin stands for its newest release, which can change at any moment."""
        is_pinned = all(environment.declared[name] for name in environment.named)
        return path.stat().st_mtime > self._started - (_DAY if is_pinned else 0)

    def _fits(self, lock: Lock, environment: Environment, base: Lock | None) -> bool:
        requests = [self.request(environment)]
        if self.frozen:
            # 0.1.0 left the content of --find-links folders out of the request.
            first = _with_condas_build(environment, self.platform.name)
            requests.append(self.request(first, with_links=False))
        if lock.request not in [_on_top_of(base, request) for request in requests]:
            return False
        # Nor had its CUDA locks a compiler. They still pass --locked, and are otherwise made anew.
        if environment.needs_gpu and not self.frozen and _lacks_compiler(lock):
            return False
        at_hand = local_releases(index_options(environment), self.root)
        for package in lock.pypi:
            if package.path is not None:
                path = self.root / package.path
                if not path.exists() or [hash_local(path)] != package.sha256:
                    return False
            elif at_hand and (version := parse_version(package.version or "")):
                hashes = at_hand.get((package.name, version))
                if hashes and hashes.isdisjoint(package.sha256):
                    return False
        return not any(missed_pins(environment, lock))

    def latest(self, family: str, count: int) -> list[str]:
        """The newest patch of a family's last minor releases, as they were when first asked."""
        recorded = None if self.upgrade else self.recorded_latest(family, count)
        if recorded is not None:
            return recorded
        path = self.path(family, "releases.lock")
        self._refuse_if_frozen(path)
        versions = [str(version) for version in self._latest(family, count)]
        content = {"schema": SCHEMA, "last": count, "versions": versions}
        write_text_atomically(path, json.dumps(content, indent=1) + "\n")
        return versions

    def recorded_latest(self, family: str, count: int) -> list[str] | None:
        path = self.path(family, "releases.lock")
        if not path.exists():
            return None
        data = read_lock_file(path)
        try:
            return [str(Version(v)) for v in data["versions"]] if data["last"] == count else None
        except (KeyError, TypeError, InvalidVersion) as error:
            raise damaged(path, error) from error

    def _latest(self, family: str, count: int) -> list[Version]:
        from crossload.environments import releases

        entry = frameworks.framework(family)
        platform = self.platform
        found: list[Version] = []
        if listed := releases.on_conda(entry, platform):
            minors = {v.release[:2]: v for v in sorted(listed) if not v.is_prerelease}
            found = list(minors.values())[-count:]
        else:
            index = pypi.Index(platform, self.root)
            limit = ""
            while len(found) < count and (v := index.newest(entry.name + limit)):
                found.insert(0, v)
                limit = f"<{v.major}.{v.minor}"
        if not found:
            raise UsageError(f"The index has no release of {family} for {platform.name}.")
        return found

    def refuse_if_frozen(self, environment: Environment) -> None:
        """For an environment that has no current lock."""
        path = self.path(environment.lock_name)
        missed = None
        if self.frozen and path.exists():
            missed = next(missed_pins(environment, Lock.load(path)), None)
        self._refuse_if_frozen(path, f" ({missed})" if missed else "")

    def _refuse_if_frozen(self, path: Path, why: str = "") -> None:
        if self.frozen:
            state = f"is out of date{why}" if path.exists() else "is missing"
            raise UsageError(
                f"{os.path.relpath(path)} {state}, and --locked forbids making it.\n"
                "Run `crossload lock`, and commit images/."
            )

    def request(self, environment: Environment, with_links: bool = True) -> str:
        file = environment.requirements
        # Only where they are in use, so that other locks stay current.
        optional = {
            "open": environment.python_is_open,
            "companions": sorted(environment.companions),
            "cuda": environment.needs_gpu,
            "links": with_links and hash_links(index_options(environment)),
            "near": environment.preferred and [environment.preferred, environment.bounds],
            "from": environment.baseline and self.request(environment.baseline, with_links),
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


def _with_condas_build(environment: Environment, platform: str) -> Environment:
    """Give a family as 0.1.0 asked for it, which took conda-forge's build on every platform."""
    entry = frameworks.framework(environment.family or "")
    version = environment.declared.get(entry.name)
    if not (version and entry.prefers_wheels(platform)):
        return environment
    overridden = environment.declared.keys() - {entry.name}
    specs = (s for s in entry.release(str(version)).conda if conda_pin(s)[0] not in overridden)
    packages = tuple(line for line in environment.packages if line != f"{entry.name}=={version}")
    return replace(environment, packages=packages, conda=(*specs, *environment.conda))


def _lacks_compiler(lock: Lock) -> bool:
    needed = frameworks.gpu_compilers(package.name for package in lock.pypi)
    return not {conda_pin(spec)[0] for spec in needed} <= {package.name for package in lock.conda}


def _warn_of_source_builds(environment: Environment, lock: Lock) -> Iterator[str]:
    for package in lock.pypi:
        if package.is_source and frameworks.project(package.name) in environment.declared:
            yield (
                f"{package.name} {package.version} has no wheel for {lock.platform} and Python "
                f"{lock.versions['python']}, so it will be built from source. That can take long, "
                "and need a compiler."
            )


def _on_top_of(base: Lock | None, request: str) -> str:
    """A lock that was made from another goes out of date when that one changes."""
    return hash_value([request, base.digest]) if base else request
