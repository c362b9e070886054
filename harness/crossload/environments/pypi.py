"""Resolves and installs PyPI packages, with uv."""

import os
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import uv
from packaging.version import Version

from crossload.environments import network
from crossload.environments.catalogue import FRAMEWORKS
from crossload.environments.lock import PypiPackage
from crossload.environments.platforms import Platform
from crossload.errors import EnvError
from crossload.folders import cache_folder, own_files
from crossload.hashing import hash_file, hash_files, hash_value

# Building a project writes these, so they are not its content.
_BUILD_OUTPUT = ("build", "dist")


def resolve(
    lines: Sequence[str], python: str, platform: Platform, root: Path, provided: Mapping[str, str]
) -> tuple[PypiPackage, ...]:
    """Pin requirements. `provided` is what conda installs: it is respected, and left out."""
    # A framework's wheel depends on other things than its conda build does, such as CUDA.
    excluded = [name for name in provided if name in FRAMEWORKS and name != "numpy"]
    pins = [f"{name}=={version}" for name, version in provided.items() if name not in excluded]
    files = {"--constraints": pins, "--excludes": excluded}
    entries = _compile(lines, root, platform, ["--python-version", python], files)
    return tuple(_package(entry, root) for entry in entries if entry["name"] not in provided)


def newest(requirement: str, platform: Platform, root: Path) -> Version | None:
    """The newest release that meets `requirement`, for whichever Python it has a wheel."""
    found = []
    for minor in range(6, 15):
        options = ["--python-version", f"3.{minor}", "--no-deps", "--only-binary", ":all:"]
        try:
            entries = _compile([requirement], root, platform, options, {})
        except EnvError as error:
            if "No solution found" not in str(error):
                raise
        else:
            found.append(Version(entries[0]["version"]))
    return max((version for version in found if not version.is_prerelease), default=None)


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
        _uv([*command, "--cache-dir", str(downloads), "--requirements", "-"], root, text)
    if local := [(root / p.path).resolve().as_uri() for p in packages if p.path is not None]:
        # uv's cache would miss a change to a project's modules.
        text = "\n".join([*index_options, *local])
        _uv([*command, "--no-cache", "--requirements", "-"], root, text)


def hash_local(path: Path) -> str:
    """The hash of a local wheel or project."""
    if not path.is_dir():
        return hash_file(path)

    def is_content(file: Path) -> bool:
        parts = file.relative_to(path).parts
        generated = parts[0] in _BUILD_OUTPUT or any(p.endswith(".egg-info") for p in parts)
        # A project may hold its own matrix, and a lock cannot cover itself.
        return not generated and not (file.parent.name == "images" and file.suffix == ".lock")

    return hash_value(hash_files(path, filter(is_content, own_files(path))))


def _compile(
    lines: Sequence[str],
    root: Path,
    platform: Platform,
    options: Sequence[str],
    files: Mapping[str, Sequence[str]],
) -> list[dict[str, Any]]:
    command = ["pip", "compile", "-", "--format", "pylock.toml", "--python", sys.executable]
    command += ["--python-platform", platform.triple, *options]
    command += ["--cache-dir", str(cache_folder() / "downloads" / "uv")]
    with tempfile.TemporaryDirectory() as folder:
        for flag, content in files.items():
            if content:
                path = Path(folder, flag.strip("-") + ".txt")
                path.write_text("\n".join(content), encoding="utf-8")
                command += [flag, str(path)]
        return list(tomllib.loads(_uv(command, root, "\n".join(lines))).get("packages", []))


def _package(entry: Mapping[str, Any], root: Path) -> PypiPackage:
    source = entry.get("directory") or entry.get("archive") or entry.get("vcs")
    if source is None:
        files = [*entry.get("wheels", []), *([entry["sdist"]] if "sdist" in entry else [])]
        hashes = {file.get("hashes", {}).get("sha256") for file in files}
        return PypiPackage(entry["name"], entry["version"], sorted(filter(None, hashes)))
    if "path" not in source:
        raise EnvError(
            f"{entry['name']} comes from a URL, and a lock holds none. "
            "Download or clone it, and give its path."
        )
    path = root / source["path"]
    relative = os.path.relpath(path.resolve(), root.resolve())
    return PypiPackage(entry["name"], entry.get("version"), [hash_local(path)], relative)


def _uv(arguments: Sequence[str], root: Path, requirements: str) -> str:
    done = subprocess.run(
        [uv.find_uv_bin(), *arguments, "--no-progress"],
        input=requirements,
        capture_output=True,
        cwd=root,
        env=network.uv_variables(),
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        lines = done.stderr.strip().splitlines()
        said = [line for line in lines if not line.startswith(("warning:", "Using "))]
        raise EnvError(network.redact("uv failed: " + "\n".join(said[-30:]).strip()))
    return done.stdout
