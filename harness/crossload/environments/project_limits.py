"""What a project itself asks for and allows, as against what its lock happens to hold."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from crossload.environments.exports import Wanted
from crossload.util.errors import UsageError
from crossload.util.folders import display_path


@dataclass(frozen=True)
class Limit:
    name: str
    # A release must be in one of these. Only Poetry can give several.
    ranges: Sequence[SpecifierSet]
    extras: frozenset[str] = frozenset()
    # The project installs it, and does not merely constrain it.
    is_installed: bool = True

    def allows(self, version: Version) -> bool:
        return any(one.contains(version, prereleases=True) for one in self.ranges)

    def __str__(self) -> str:
        return self.name + " || ".join(map(str, self.ranges))


def unpinned(requirement: Requirement, is_installed: bool = True) -> Limit:
    """In a list of packages, an exact pin is the baseline and no limit."""
    kept = (s for s in requirement.specifier if s.operator[:2] != "==" or s.version.endswith("*"))
    ranges = [SpecifierSet(",".join(map(str, kept)))]
    return Limit(requirement.name, ranges, frozenset(requirement.extras), is_installed)


def read_limits(lock: Path, wanted: Wanted, markers: Mapping[str, str]) -> list[Limit]:
    """Read the pyproject.toml beside a lock, and those of its workspace's members."""
    path = lock.with_name("pyproject.toml")
    try:
        found = list(_of_project(_toml(path), wanted, markers))
        for member in _members(lock):
            # The export says which of them are installed, so theirs only constrain.
            limits = _of_project(_toml(member), Wanted(), markers)
            found += (Limit(one.name, one.ranges, one.extras, False) for one in limits)
    except (OSError, ValueError, InvalidRequirement, InvalidSpecifier) as error:
        raise UsageError(f"Cannot read the constraints of {display_path(path)}: {error}") from error
    return found


def has_members(lock: Path) -> bool:
    return any(_members(lock))


def poetry_ranges(text: str) -> list[SpecifierSet]:
    """Turn Poetry's spelling, such as `^1.2 || ~2.0.1`, into pip's."""
    terms = (re.findall(r"([<>=!~^]*)\s*([\w*][\w.*+!]*)", part) for part in re.split(r"\|+", text))
    return [SpecifierSet(",".join(_poetry_term(*term) for term in one)) for one in terms]


def _poetry_term(operator: str, version: str) -> str:
    if version == "*":
        return ""
    if operator not in ("^", "~"):
        return f"{'==' if operator in ('', '=') else operator}{version}"
    release = Version(version).release
    if operator == "~":
        place = min(1, len(release) - 1)
    else:
        place = next((i for i, number in enumerate(release) if number), len(release) - 1)
    return f">={version},<{'.'.join(map(str, (*release[:place], release[place] + 1)))}"


def _toml(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8-sig"))


def _members(lock: Path) -> Iterator[Path]:
    content = _toml(lock) if lock.name == "uv.lock" and lock.is_file() else {}
    members = content.get("manifest", {}).get("members", ())
    for package in (p for p in content.get("package", ()) if p["name"] in members):
        folder = package["source"].get("editable") or package["source"].get("virtual") or "."
        if folder != ".":
            yield lock.parent / folder / "pyproject.toml"


def _of_project(
    content: Mapping[str, Any], wanted: Wanted, markers: Mapping[str, str]
) -> Iterator[Limit]:
    project = content.get("project", {})
    uv, poetry = (content.get("tool", {}).get(tool, {}) for tool in ("uv", "poetry"))
    lists = [(project.get("dependencies", ()), True)]
    lists += [(v, k in wanted.extras) for k, v in project.get("optional-dependencies", {}).items()]
    lists += [(v, k in wanted.groups) for k, v in content.get("dependency-groups", {}).items()]
    lists += [(uv.get(f"{kind}-dependencies", ()), False) for kind in ("constraint", "dev")]
    for lines, is_installed in lists:
        for one in (Requirement(line) for line in lines if isinstance(line, str)):
            if not one.marker or one.marker.evaluate({**markers, "extra": ""}):
                yield Limit(one.name, [one.specifier], frozenset(one.extras), is_installed)

    tables = [(poetry.get("dependencies", {}), True), (poetry.get("dev-dependencies", {}), False)]
    groups = poetry.get("group", {}).items()
    tables += [(group.get("dependencies", {}), name in wanted.groups) for name, group in groups]
    extras = poetry.get("extras", {})
    chosen = {canonicalize_name(name) for key in wanted.extras for name in extras.get(key, ())}
    for table, is_installed in tables:
        for name, entry in _poetry_entries(table, markers):
            is_wanted = not entry.get("optional") or canonicalize_name(name) in chosen
            ranges = poetry_ranges(entry.get("version", "*"))
            yield Limit(
                name, ranges, frozenset(entry.get("extras", ())), is_installed and is_wanted
            )


def _poetry_entries(
    table: Mapping[str, Any], markers: Mapping[str, str]
) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Give those that hold for this Python and platform."""
    for name, given in table.items():
        for one in given if isinstance(given, list) else [given]:
            entry = {"version": one} if isinstance(one, str) else one
            pythons = poetry_ranges(entry.get("python", "*"))
            marker = Requirement(f"a ; {entry['markers']}").marker if "markers" in entry else None
            if (
                name != "python"
                and any(markers["python_full_version"] in allowed for allowed in pythons)
                and entry.get("platform", markers["sys_platform"]) == markers["sys_platform"]
                and (not marker or marker.evaluate({**markers, "extra": ""}))
            ):
                yield name, entry
