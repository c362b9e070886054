"""The lock file: names, versions and hashes, and never where they were downloaded from."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from crossload.catalogue.frameworks import project, supplies
from crossload.util.errors import UsageError
from crossload.util.folders import write_text_atomically
from crossload.util.hashing import hash_value

SCHEMA = 1


@dataclass(frozen=True)
class CondaPackage:
    name: str
    version: str
    build: str
    subdir: str
    file: str
    sha256: str
    # Whether it is a Python package, which PyPI must then not supply again.
    python: bool


@dataclass(frozen=True)
class PypiPackage:
    name: str
    # A local project's version is unknown until it is built.
    version: str | None
    sha256: list[str]
    # A local wheel or project, relative to the matrix's folder.
    path: str | None = None
    # The index has no wheel of it for this platform and Python. Known only while locking.
    is_source: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Lock:
    platform: str
    # The hash of what was asked for.
    request: str
    conda: tuple[CondaPackage, ...]
    pypi: tuple[PypiPackage, ...]

    @cached_property
    def conda_digest(self) -> str:
        return hash_value([(p.name, p.version, p.file, p.sha256) for p in self.conda])

    @cached_property
    def digest(self) -> str:
        """Identifies what is installed, whatever the environment is called."""
        return hash_value([self.conda_digest, [(p.name, p.version, p.sha256) for p in self.pypi]])

    @property
    def build_key(self) -> str:
        """Names what is built of it. 0.1.0 built projects in place, so its builds are not used."""
        has_project = any(p.path and not p.path.endswith(".whl") for p in self.pypi)
        return hash_value([self.digest, "from a clean copy"]) if has_project else self.digest

    @cached_property
    def versions(self) -> dict[str, str | None]:
        """Python and each Python package, by project name."""
        conda = [p for p in self.conda if p.python or p.name == "python"]
        packages: list[CondaPackage | PypiPackage] = [*conda, *self.pypi]
        return {
            name: package.version
            for package in packages
            for name in (project(package.name), supplies(package.name))
        }

    @cached_property
    def hashes(self) -> dict[str, set[str]]:
        """The hashes of each Python package's files, by project name."""
        found = {project(p.name): {p.sha256} for p in self.conda if p.python}
        return found | {project(p.name): set(p.sha256) for p in self.pypi}

    def save(self, path: Path) -> None:
        """One package to a line, so that a diff shows what changed."""
        head = {"schema": SCHEMA, "platform": self.platform, "request": self.request}
        entries = [f' "{key}": {json.dumps(value)}' for key, value in head.items()]
        for key, packages in (("conda", self.conda), ("pypi", self.pypi)):
            lines = ",".join(f"\n  {json.dumps(_as_stored(package))}" for package in packages)
            entries.append(f' "{key}": [{lines}\n ]')
        write_text_atomically(path, "{\n" + ",\n".join(entries) + "\n}\n")

    @classmethod
    def load(cls, path: Path) -> "Lock":
        data = read_lock_file(path)
        try:
            conda = tuple(CondaPackage(**entry) for entry in data["conda"])
            pypi = tuple(PypiPackage(**entry) for entry in data["pypi"])
            return cls(data["platform"], data["request"], conda, pypi)
        except (KeyError, TypeError) as error:
            raise damaged(path, error) from error


@dataclass(frozen=True)
class InspectedEnvironment(Lock):
    """What an environment that exists already is found to hold. It is never saved."""

    # The interpreter's path, or the image's id.
    location: str
    # The hash of its files.
    content: str = ""
    packages: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def digest(self) -> str:
        return self.content

    @cached_property
    def versions(self) -> dict[str, str | None]:
        return {n: v for name, v in self.packages.items() for n in (project(name), supplies(name))}


def _as_stored(package: CondaPackage | PypiPackage) -> dict[str, Any]:
    return {one.name: getattr(package, one.name) for one in fields(package) if one.compare}


def read_lock_file(path: Path) -> dict[str, Any]:
    try:
        data: dict[str, Any] = json.loads(path.read_bytes())
        schema = data["schema"]
    except (ValueError, KeyError, TypeError) as error:
        raise damaged(path, error) from error
    if schema != SCHEMA:
        raise UsageError(f"{path} has schema {schema}, from a newer crossload. Upgrade crossload.")
    return data


def damaged(path: Path, error: Exception) -> UsageError:
    return UsageError(
        f"{path} is not a valid lock ({type(error).__name__}: {error}).\n"
        "Restore it from version control, or delete it to lock anew."
    )
