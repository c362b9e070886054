"""Turns another tool's lock or environment file into a requirements file."""

import os
import re
import sys
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from packaging.markers import default_environment
from packaging.specifiers import SpecifierSet

from crossload.catalogue import frameworks
from crossload.environments import pypi
from crossload.util.errors import EnvError, UsageError
from crossload.util.folders import cache_folder, write_text_atomically
from crossload.util.hashing import hash_file, hash_value
from crossload.util.yaml_nodes import parse

# They belong to channels other than conda-forge, or choose a build that crossload chooses itself.
_SELECTORS = [name for build in frameworks.CONDA_BUILDS.values() for name in build.selectors]
_NOT_PACKAGES = re.compile(rf"_|({'|'.join(['pip', *_SELECTORS])})\b(?!-)")
# A build's name holds only on the channel and the platform that it was exported from.
_BUILD = re.compile(r"^([\w.-]+==?[^=<>,]+)=[^=]+$")


@dataclass(frozen=True)
class Exported:
    requirements: Path
    conda: tuple[str, ...] = ()
    # uv's --index and --default-index, whose names lead to their credentials.
    indexes: tuple[str, ...] = ()
    # The requirements that the project holds to, whatever its dependencies ask for.
    overrides: tuple[str, ...] = ()
    # It is a project's lock.
    is_whole: bool = False


@dataclass(frozen=True)
class Wanted:
    """What is installed besides a project's main dependencies."""

    extras: Sequence[str] = ()
    groups: Sequence[str] = ()


def is_project_lock(path: Path) -> bool:
    return path.name in ("uv.lock", "poetry.lock") or path.match("pylock*.toml")


def is_conda_file(path: Path) -> bool:
    return path.suffix in (".yml", ".yaml")


def export(path: Path, root: Path, wanted: Wanted) -> Exported:
    """A requirements file is given back as it is. Local packages are named from `root`."""
    try:
        if is_conda_file(path):
            return _from_conda(path, root)
        if not is_project_lock(path):
            return Exported(path)
        content = _toml(path)
        allowed = content.get("requires-python") or content.get("metadata", {}).get(
            "python-versions"
        )
        python = _python(path.parent, str(allowed or ""))
        if path.suffix == ".toml":
            lines = list(_from_pylock(content, python, wanted))
            return Exported(_save(lines, python, path, root), is_whole=True)
        if not (project := path.with_name("pyproject.toml")).is_file():
            raise UsageError("it needs its pyproject.toml beside it.")
        lines = _by_its_tool(path, wanted)
        return Exported(
            _save(lines, python, path, root),
            indexes=_indexes(_toml(project)),
            overrides=tuple(_overrides(content.get("manifest", {}), lines)),
            is_whole=True,
        )
    except (ValueError, EnvError, UsageError) as error:
        raise UsageError(f"Cannot read {path.name}: {error}") from error


def _toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{path.name} is not TOML: {error}") from error


def _overrides(manifest: dict[str, Any], lines: Sequence[str]) -> Iterator[str]:
    """What a uv.lock overrode or excluded is kept as the lock has it, or else kept out."""
    entries = [*manifest.get("overrides", []), *manifest.get("excludes", [])]
    names = (entry if isinstance(entry, str) else entry.get("name") for entry in entries)
    for name in filter(None, dict.fromkeys(names)):
        pins = [line for line in lines if line.startswith(f"{name}==")]
        yield from pins or [f"{name} ; sys_platform == 'never'"]


def _by_its_tool(path: Path, wanted: Wanted) -> list[str]:
    if path.name == "uv.lock":
        # With --frozen it reads only the lock, and asks no index.
        command = ["export", "--frozen", "--no-cache", "--python", sys.executable, "--no-hashes"]
        command += ["--no-default-groups", "--no-emit-workspace", "--no-header", "--no-annotate"]
        extra = "--extra"
        group = "--group"
    else:
        command = ["tool", "run", "--cache-dir", str(cache_folder() / "downloads" / "uv")]
        command += ["--python", sys.executable, "--with", "poetry-plugin-export", "poetry>=2"]
        command += ["export", "--without-hashes"]
        extra = "--extras"
        group = "--with"
    command += [*(f"{extra}={n}" for n in wanted.extras), *(f"{group}={n}" for n in wanted.groups)]
    key = [hash_file(path), hash_file(path.with_name("pyproject.toml")), command, str(path.parent)]
    kept = cache_folder() / "exports" / f"{hash_value(key)[:32]}.raw"
    if not kept.exists():
        write_text_atomically(kept, pypi.run_uv(command, path.parent))
    return kept.read_text(encoding="utf-8").splitlines()


def _from_pylock(content: dict[str, object], python: str | None, wanted: Wanted) -> Iterator[str]:
    from packaging.pylock import Pylock, PylockValidationError

    try:
        lock = Pylock.from_dict(content)
    except PylockValidationError as error:
        raise ValueError(error) from error
    groups = {*(lock.default_groups or ()), *wanted.groups}
    chosen = {"extras": frozenset(wanted.extras), "dependency_groups": frozenset(groups)}
    version = python or frameworks.DEFAULT_PYTHON
    target = {**default_environment(), "python_version": version, "python_full_version": version}
    for package in lock.packages:
        marker = str(package.marker or "")
        # Only a lock file can speak of these, so they are settled here.
        if package.marker and re.search(r"\b(extras|dependency_groups)\b", marker):
            if not package.marker.evaluate({**target, **chosen}, context="lock_file"):  # type: ignore[dict-item]
                continue
            marker = ""
        source = package.directory or package.archive or package.vcs
        if source and not source.path:
            raise ValueError(f"{package.name} comes from a URL, and a lock holds none.")
        # The project itself is the user's `code`.
        if not source or os.path.normpath(str(source.path)) != ".":
            named = f"./{source.path}" if source else f"{package.name}=={package.version}"
            yield f"{named} ; {marker}" if marker else named


def _from_conda(path: Path, root: Path) -> Exported:
    document = parse(path)
    entries = {k.text(): v for k, v in document.pairs()} if document.is_mapping else {}
    if "dependencies" not in entries:
        raise ValueError("it has no list of `dependencies`, as a conda environment does.")
    conda = list[str]()
    lines = list[str]()
    python = None
    for entry in entries["dependencies"].each():
        if entry.is_mapping:
            lines += (line.text() for pip in entry.keys(["pip"]).values() for line in pip.each())
        elif not _NOT_PACKAGES.match(spec := _BUILD.sub(r"\1", entry.text().rpartition("::")[2])):
            if asked := re.fullmatch(r"python\b(?![-_.])\s*(.*)", spec):
                python = _python(path.parent, re.sub(r"^=*\s*(3\.\d+).*", r"==\1.*", asked[1]))
            else:
                conda.append(spec)
    return Exported(_save(lines, python, path, root), tuple(conda))


def _python(folder: Path, allowed: str) -> str | None:
    """The one that the project pins, or the nearest to the default that it allows."""
    pinned = folder / ".python-version"
    if pinned.is_file() and (found := re.search(r"3\.\d+", pinned.read_text("utf-8-sig"))):
        return found[0]
    if not allowed or allowed == "*":
        return None
    # Poetry has a spelling of its own.
    allowed = re.sub(r"\^(3[\d.]*)", r">=\1,<4", allowed.partition("||")[0])
    allowed = re.sub(r"^~(3\.\d+)$", r"==\1.*", re.sub(r"^(?=3)", "==", allowed))
    specifier = SpecifierSet(allowed)
    fitting = [p for p in pypi.PYTHONS if any(f"{p}.{patch}" in specifier for patch in range(30))]
    later = [
        p for p in fitting if pypi.PYTHONS.index(p) >= pypi.PYTHONS.index(frameworks.DEFAULT_PYTHON)
    ]
    return next(iter(later or fitting[::-1]), None)


def _indexes(project: dict[str, Any]) -> tuple[str, ...]:
    return tuple(
        f"--{'default-' if entry.get('default') else ''}index "
        + "=".join(str(entry[key]) for key in ("name", "url") if key in entry)
        for entry in project.get("tool", {}).get("uv", {}).get("index", [])
    )


def _save(lines: Sequence[str], python: str | None, origin: Path, root: Path) -> Path:
    """Its name is the hash of its content."""

    def moved(line: str) -> str:
        if included := re.fullmatch(r"(-r|-c|-f|--find-links)\s+(?!\w+://)(.+)", line):
            return f"{included[1]} {origin.parent / included[2]}"
        local = re.fullmatch(r"(?:-e |\S+ @ )?(file://\S+|\.\S*)(.*)", line)
        if not local:
            return line
        place = unquote(urlsplit(local[1]).path) if "://" in local[1] else local[1]
        return f"./{os.path.relpath(origin.parent / place, root)}{local[2]}"

    head = [f"# Exported with Python {python}"] if python else []
    text = "\n".join([*head, *map(moved, map(str.strip, lines))]) + "\n"
    path = cache_folder() / "exports" / f"{hash_value(text)[:32]}.txt"
    if not path.exists():
        write_text_atomically(path, text)
    return path
