"""Resolves and installs PyPI packages, with uv."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import threading
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.version import Version

from crossload.catalogue.frameworks import FRAMEWORKS
from crossload.environments.local_packages import METADATA, clean_copy, hash_local
from crossload.environments.lock import PypiPackage
from crossload.environments.platforms import Platform
from crossload.util import network
from crossload.util.credentials import redact
from crossload.util.errors import EnvError
from crossload.util.folders import cache_folder
from crossload.util.verbose import log

# The search for uv goes through sysconfig, which two threads cannot start at the same time.
_FINDING = threading.Lock()
PYTHONS = [f"3.{minor}" for minor in range(6, 15)]
# These are never held back past this day. Source packages are built with the host's Python, on
# which older build tools do not run, and an older joblib cannot read what today's writes.
_TOOLS = ("setuptools", "wheel", "joblib")
_OLDEST_TOOLS = date(2025, 1, 1)


class UnsatisfiableError(EnvError):
    """The index answered, and these requirements cannot be met from it."""


@dataclass(frozen=True)
class Release:
    package: PypiPackage
    # When its wheel was uploaded, if the index says.
    day: date | None


@dataclass(frozen=True)
class Index:
    """The package indexes, as uv sees them from the matrix's folder."""

    platform: Platform
    root: Path
    # A requirements file's own, such as --extra-index-url.
    options: Sequence[str] = ()
    overrides: Sequence[str] = ()
    # Versions to keep wherever they fit.
    preferred: Mapping[str, str] = field(default_factory=dict)
    # The local projects, by the copies that stand in for them.
    originals: Mapping[Path, Path] = field(default_factory=dict)
    # More of uv's flags, for `resolve`.
    flags: Sequence[str] = ()

    @property
    def pythons(self) -> list[str]:
        return PYTHONS[PYTHONS.index(f"3.{self.platform.oldest_python}") :]

    def resolve(
        self,
        lines: Sequence[str],
        python: str,
        provided: Mapping[str, str],
        constraints: Sequence[str],
        day: date | None,
    ) -> tuple[PypiPackage, ...]:
        """Pin requirements, as of a day. What conda has `provided` is respected, and left out."""
        # A framework's wheel depends on other things than its conda build does, such as CUDA.
        excluded = [name for name in provided if name in FRAMEWORKS and name != "numpy"]
        pins = [f"{name}=={version}" for name, version in provided.items() if name not in excluded]
        options = [*self.flags, *(["--exclude-newer", str(day)] if day else [])]
        if day and day < _OLDEST_TOOLS:
            options += [f"--exclude-newer-package={t}={_OLDEST_TOOLS}" for t in _TOOLS]
        files = {"--constraints": [*pins, *constraints], "--excludes": excluded}
        entries = None
        if self.preferred:  # Another version is better than compiling the preferred one.
            with suppress(UnsatisfiableError):
                entries = self._compile(lines, python, [*options, "--only-binary", ":all:"], files)
        entries = entries or self._compile(lines, python, options, files)
        projects = {e["name"]: e["directory"] for e in entries if "directory" in e}
        # uv remembers what a project depends on until its setup.py or pyproject.toml is touched.
        if in_place := [n for n, p in projects.items() if self._original(p["path"]) is None]:
            options += [f"--refresh-package={name}" for name in in_place]
            entries = self._compile(lines, python, options, files)
        for source in (entry["directory"] for entry in entries if "directory" in entry):
            source["path"] = self._original(source["path"]) or source["path"]
        return tuple(_package(e, self.root) for e in entries if e["name"] not in provided)

    def wheels(self, requirements: Sequence[Requirement], python: str) -> list[Release] | None:
        """The newest release of each, without dependencies. None if any has no wheel."""
        lines = [*self.options, *map(str, requirements)]
        try:
            entries = self._compile(lines, python, ["--no-deps", "--only-binary", ":all:"], {})
        except UnsatisfiableError:
            return None
        return [Release(_package(entry, self.root), _day(entry)) for entry in entries]

    def list_releases(self, lines: Sequence[str], python: str) -> dict[str, str | None]:
        """The newest release of each, without dependencies. A local package has None."""
        try:
            entries = self._compile(lines, python, ["--no-deps", "--only-binary", ":all:"], {})
        except UnsatisfiableError:
            entries = self._compile(lines, python, ["--no-deps"], {})
        local = ("directory", "archive")
        return {e["name"]: None if e.keys() & local else e.get("version") for e in entries}

    def newest(self, requirement: str) -> Version | None:
        """The newest release that meets `requirement`, for whichever Python it has a wheel."""
        found = (self.wheels([Requirement(requirement)], python) for python in self.pythons)
        versions = [Version(str(releases[0].package.version)) for releases in found if releases]
        return max((version for version in versions if not version.is_prerelease), default=None)

    def _original(self, path: str) -> Path | None:
        return self.originals.get((self.root / path).resolve())

    def _compile(
        self,
        lines: Sequence[str],
        python: str,
        options: Sequence[str],
        files: Mapping[str, Sequence[str]],
    ) -> list[dict[str, Any]]:
        command = ["pip", "compile", "-", "--format", "pylock.toml", "--python", sys.executable]
        command += ["--python-version", python, "--python-platform", self.platform.triple, *options]
        command += ["--cache-dir", str(cache_folder() / "downloads" / "uv")]
        with tempfile.TemporaryDirectory() as folder:
            for flag, content in {**files, "--overrides": self.overrides}.items():
                if content:
                    path = Path(folder, flag.strip("-") + ".txt")
                    path.write_text("\n".join(content), encoding="utf-8")
                    command += [flag, str(path)]
            if self.preferred and "--no-deps" not in options:
                # uv keeps to what its output file already holds.
                output = Path(folder, "pylock.toml")
                output.write_text(_as_pylock(self.preferred), encoding="utf-8")
                command += ["--output-file", str(output)]
            text = "\n".join(lines)
            locked = run_uv(command, self.root, text, self.options, self.platform.uv_variables)
        entries = list(tomllib.loads(locked).get("packages", []))
        for source in filter(None, (e.get("directory") or e.get("archive") for e in entries)):
            if "path" in source and "--output-file" in command:  # It is relative to that file.
                source["path"] = os.path.normpath(Path(folder, source["path"]))
        return entries


def install(
    packages: Sequence[PypiPackage],
    index_options: Sequence[str],
    python: Path,
    prefix: Path,
    downloads: Path,
    root: Path,
) -> None:
    """Install exactly these packages, for the interpreter `python`, into `prefix`."""
    command = ["pip", "install", "--python", str(python), "--prefix", str(prefix), "--no-deps"]
    pinned = [
        " ".join([f"{p.name}=={p.version}", *(f"--hash=sha256:{value}" for value in p.sha256)])
        for p in packages
        if p.path is None
    ]
    if pinned:
        # With --require-hashes absent, uv still checks every hash that it is given.
        text = "\n".join([*index_options, *pinned])
        run_uv(
            [*command, "--cache-dir", str(downloads), "--requirements", "-"],
            root,
            text,
            index_options,
        )
    if paths := [root / p.path for p in packages if p.path is not None]:
        with ExitStack() as stack:
            copies = [stack.enter_context(clean_copy(path, METADATA)).as_uri() for path in paths]
            command += ["--no-cache", "--no-sources", "--requirements", "-"]
            run_uv(command, root, "\n".join([*index_options, *copies]), index_options)


def _as_pylock(versions: Mapping[str, str]) -> str:
    entries = (f'[[packages]]\nname = "{n}"\nversion = "{v}"\n' for n, v in versions.items())
    return 'lock-version = "1.0"\ncreated-by = "crossload"\n' + "".join(entries)


def _day(entry: Mapping[str, Any]) -> date | None:
    times = (wheel.get("upload-time") for wheel in entry.get("wheels", []))
    return min((time.date() for time in times if time), default=None)


def _package(entry: Mapping[str, Any], root: Path) -> PypiPackage:
    source = entry.get("directory") or entry.get("archive") or entry.get("vcs")
    if source is None:
        files = [*entry.get("wheels", []), *([entry["sdist"]] if "sdist" in entry else [])]
        hashes = {file.get("hashes", {}).get("sha256") for file in files}
        sha256 = sorted(filter(None, hashes))
        return PypiPackage(entry["name"], entry["version"], sha256, is_source="wheels" not in entry)
    if "path" not in source:
        raise EnvError(
            f"{entry['name']} comes from a URL, and a lock holds none. "
            "Download or clone it, and give its path."
        )
    path = root / source["path"]
    relative = os.path.relpath(path.resolve(), root.resolve())
    return PypiPackage(entry["name"], entry.get("version"), [hash_local(path)], relative)


def run_uv(
    arguments: Sequence[str],
    root: Path,
    requirements: str = "",
    options: Sequence[str] = (),
    variables: Mapping[str, str] | None = None,
) -> str:
    """`options` are those among the requirements that say where to download from."""
    with _FINDING:
        # A host that only runs its own interpreters need not have these.
        import tomli_w
        import uv

        program = uv.find_uv_bin()
    # A requirements file cannot name an index, so those that have names go by variables.
    lines = (line for line in requirements.splitlines() if not line.startswith(network.NAMED))
    network.refuse_misplaced_logins(options, root)
    # Given a file of settings, uv reads no other.
    with tempfile.NamedTemporaryFile(suffix=".toml") as settings:
        settings.write(tomli_w.dumps(network.uv_settings(options, root)).encode())
        settings.flush()
        log.debug("uv %s\n%s", shlex.join(arguments), requirements)
        done = subprocess.run(
            [program, "--no-progress", "--config-file", settings.name, *arguments],
            input="\n".join(lines),
            capture_output=True,
            cwd=root,
            env={**network.uv_variables(options), **(variables or {})},
            encoding="utf-8",
            errors="replace",
        )
    if done.returncode:
        printed = done.stderr.strip().splitlines()
        said = [line for line in printed if not line.startswith(("warning:", "Using "))]
        unmet = "No solution found" in done.stderr or "Failed to build" in done.stderr
        message = redact("uv failed: " + "\n".join(said[-30:]).strip())
        # crossload has no such flag.
        message = re.sub(r"--index-strategy\s+", "UV_INDEX_STRATEGY=", message)
        raise (UnsatisfiableError if unmet else EnvError)(message)
    return done.stdout
