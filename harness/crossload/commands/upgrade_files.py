"""The files that hold an upgrade's versions, and the command that applies them to the project."""

import re
import shlex
import tomllib
from pathlib import Path

from crossload.catalogue import frameworks
from crossload.diagnosis.bench import Versions
from crossload.diagnosis.upgrade import Upgrade
from crossload.environments.exports import is_conda_file, is_project_lock
from crossload.environments.requirements import included_by
from crossload.environments.versions import parse_version
from crossload.util.folders import display_path, write_text_atomically

CONSTRAINTS = "constraints.txt"
# A build's name, such as +cpu, is left where it is.
_PIN = re.compile(r"^(\s*([\w.-]+)\s*(?:\[.*?\])?\s*===?\s*)([\w.!]+)(?![\w.!*])", re.MULTILINE)


def write_constraints(found: Upgrade, folder: Path) -> None:
    head = "# The newest versions at which every model matches."
    if not found.is_verified:
        head = "# Some models could not be checked. These are the newest at which the others match."
    lines = [f"{found.space.spelling(name)}=={version}" for name, version in found.safe.items()]
    write_text_atomically(folder / CONSTRAINTS, "\n".join([head, *lines]) + "\n")


def prepare_command(found: Upgrade, folder: Path) -> str:
    """Give the command in the project's own tool, and write any further file that it needs."""
    source = found.space.source
    constraints = display_path(folder / CONSTRAINTS)
    if source and source.name == "uv.lock":
        return _with_uv(found, source.parent)
    if source and source.name == "poetry.lock":
        return _with_poetry(found, source.parent)
    if found.space.from_conda:
        return _with_conda(found)
    if source and _can_rewrite(source):
        copy = folder / "requirements.txt"
        text = source.read_bytes().decode("utf-8-sig")
        write_text_atomically(copy, move_pins(text, found.space.baseline, found.safe))
        own = display_path(source)
        install = ["pip", "install", "--upgrade", "-r", own, "-c", constraints]
        return f"{shlex.join(['cp', display_path(copy), own])} && {shlex.join(install)}"
    return shlex.join(["pip", "install", "-r", constraints])


def _with_uv(found: Upgrade, project: Path) -> str:
    """With `<=`, since a lock covers older Pythons too, which a release may have dropped."""
    words = ["uv", "lock", *_elsewhere("--project", project)]
    for name, version in found.safe.items():
        if not version == found.space.baseline.get(name) == found.newest.get(name):
            words += ["-P", f"{found.space.spelling(name)}<={version}"]
    settings = (project / "pyproject.toml").read_text("utf-8-sig")
    has_cutoff = "exclude-newer" in tomllib.loads(settings).get("tool", {}).get("uv", {})
    return shlex.join(words) + "  # once pyproject.toml's exclude-newer allows them" * has_cutoff


def _with_poetry(found: Upgrade, project: Path) -> str:
    """Poetry takes a version only from pyproject.toml, so each held package gets a cap there."""
    poetry = ["poetry", *_elsewhere("--directory", project)]
    space = found.space
    caps = []
    for name in (held.package for held in found.held if held.package in found.safe):
        limits = (one for one in space.limits if frameworks.supplies(one.name) == name)
        extras = ",".join(sorted({extra for limit in limits for extra in limit.extras}))
        spelled = space.spelling(name) + (f"[{extras}]" if extras else "")
        caps.append(f"{spelled}>={space.baseline[name]},<={found.safe[name]}")
    commands = [[*poetry, "add", "--lock", *caps]] if caps else []
    return " && ".join(map(shlex.join, [*commands, [*poetry, "update", "--lock"]]))


def _with_conda(found: Upgrade) -> str:
    space = found.space
    conda, pip = ["conda", "install", "-c", "conda-forge"], ["pip", "install"]
    for name, version in found.safe.items():
        if name in space.baseline and version != space.baseline[name]:
            (conda if name in space.from_conda else pip).append(
                f"{space.spelling(name)}=={version}"
            )
    return " && ".join(shlex.join(words) for words in (conda, pip) if "==" in words[-1])


def _elsewhere(flag: str, project: Path) -> list[str]:
    return [] if project.resolve() == Path.cwd().resolve() else [flag, display_path(project)]


def _can_rewrite(source: Path) -> bool:
    """Hashes would go stale, and the files that it includes have pins of their own."""
    if is_project_lock(source) or is_conda_file(source) or not source.is_file():
        return False
    includes = any(path.is_file() for path in included_by(source))
    return not includes and "--hash" not in source.read_text("utf-8-sig")


def move_pins(text: str, old: Versions, new: Versions) -> str:
    """A pin at another version than the old one is for another Python or platform, and stays."""

    def repin(match: re.Match[str]) -> str:
        name = frameworks.supplies(match[2])
        moves = name in new and parse_version(match[3]) == old.get(name)
        return f"{match[1]}{new[name]}" if moves else match[0]

    return _PIN.sub(repin, text)
