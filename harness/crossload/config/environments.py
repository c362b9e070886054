"""The `environments:` section."""

import glob
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from crossload.catalogue import frameworks
from crossload.config import listed, variants
from crossload.config.baselines import on_top_of, read_baseline
from crossload.config.listed import Resolver
from crossload.core.matrix import EXPECTED, Environment
from crossload.environments.requirements import CONDA_SPEC, conda_pin, pin, read_requirements
from crossload.environments.versions import parse_version
from crossload.util.names import checked_name
from crossload.util.yaml_nodes import Node, nearest

_INSTALLING = ("from", "versions", "python", "packages", "conda", "companions", *listed.KEYS)
_EXISTING = ("interpreter", "image")
_KEYS = (*_INSTALLING, *_EXISTING, "memory", "devices", "variants", *variants.KEYS)
_NEWEST = "9999"
_Declared = dict[str, Version | None]
MAX_ENVIRONMENTS = 2000


def read_environments(section: Node, resolver: Resolver) -> tuple[Environment, ...]:
    found: dict[str, Environment] = {}
    for key, node in section.pairs():
        settings = node.keys(_KEYS)
        if not settings:
            key.fail(f"`{key.text()}` needs `versions:`, `packages:` or `requirements:`.")
        bases = _bases(key, settings, resolver)
        if "from" in settings:
            bases = [on_top_of(read_baseline(settings, found), bases[0])]
        for environment in variants.expand_variants(bases, settings, resolver.locks.platform.name):
            if environment.name in found:
                key.fail(f"two environments are named {environment.name}.")
            if environment.name == EXPECTED.name:
                key.fail("the name `expected` is reserved for golden outputs.")
            found[environment.name] = environment
            if len(found) > MAX_ENVIRONMENTS:
                key.fail(f"this makes too many environments; the limit is {MAX_ENVIRONMENTS:,}.")
    if not found:
        section.fail("`environments` is empty.")
    return tuple(found.values())


def select(node: Node, environments: Sequence[Environment]) -> tuple[Environment, ...]:
    """A selector that starts with `!` leaves out what it matches."""
    chosen, left_out = set[Environment](), set[Environment]()
    for item in (item for item in node.each() if not (node.label == "writers" and item.is_mapping)):
        selector = item.text().removeprefix("!")
        if not (matching := _find_matching(selector, tuple(environments))):
            names = dict.fromkeys(name for e in environments for name in (e.family, e.name) if name)
            item.fail(f"`{selector}` matches no environment. {nearest(selector, names)}")
        (chosen if selector == item.text() else left_out).update(matching)
    if not chosen - left_out and not any(item.is_mapping for item in node.each()):
        node.fail(f"`{node.label}` is empty.")
    return tuple(e for e in environments if e in chosen and e not in left_out)


@lru_cache(256)
def _find_matching(selector: str, environments: tuple[Environment, ...]) -> list[Environment]:
    return [e for e in environments if e.family == selector or fnmatchcase(e.name, selector)]


def _bases(key: Node, settings: dict[str, Node], resolver: Resolver) -> list[Environment]:
    """The entry's environments, before their devices and variants."""
    own = _environment(checked_name(key), settings, resolver)
    if existing := {name: settings[name].text() for name in _EXISTING if name in settings}:
        for name in (name for name in _INSTALLING if name in settings):
            settings[name].fail(
                f"crossload installs nothing in an environment with `{next(iter(existing))}`, "
                f"so it takes no `{name}`."
            )
        return [replace(own, interpreter=existing.get("interpreter"), image=existing.get("image"))]
    if "versions" in settings:
        return _family(own, settings, resolver)
    return [add_requirements_of_frameworks(own, resolver.locks.platform.name)]


def _environment(name: str, settings: dict[str, Node], resolver: Resolver) -> Environment:
    packages: list[str] = []
    conda: list[str] = []
    paths: list[Path] = []
    commit = listed.read_ref(settings, resolver)
    exported = listed.read_listed(settings, commit, resolver)
    python = None
    declared: list[tuple[str, Version | None]] = []
    for key, node in settings.items():
        if key == "requirements" and exported:
            for spec in (spec for spec in exported.conda if not CONDA_SPEC.match(spec)):
                node.fail(f"{node.text()} has `{spec}`, which is not a conda-forge spec.")
            found = read_requirements(exported.requirements)
            declared += [*map(conda_pin, exported.conda), *map(pin, found.named)]
            conda += exported.conda
            python = found.python
        elif key == "conda":
            for item in node.each():
                conda.append(_conda_spec(item))
                declared.append(conda_pin(item.text()))
        elif key == "packages":
            for item in node.each():
                if _is_path(item.text()):
                    paths.append(resolver.package(_local(item), commit) if commit else _local(item))
                    declared += _wheel_pin(item, paths[-1])
                else:
                    packages.append(item.text())
                    declared.append(pin(_requirement(item)))
    pins: _Declared = {}
    for project, version in declared:
        pins[project] = pins.get(project) or version
    items = settings["companions"].each() if "companions" in settings else []
    companions = {pin(requirement)[0]: requirement for requirement in map(_requirement, items)}
    if "python" in companions:
        wished = pin(companions.pop("python"))[1]
        python = f"{wished.major}.{wished.minor}" if wished else python
    python = _python(settings["python"]) if "python" in settings else python
    return Environment(
        name=name,
        python=python or _default_python(pins),
        python_is_open="python" not in settings,
        python_is_users=bool(python),
        packages=tuple(packages),
        conda=tuple(conda),
        paths=tuple(paths),
        requirements=exported.requirements if exported else None,
        index_options=exported.indexes if exported else (),
        overrides=exported.overrides if exported else (),
        is_whole=bool(exported and exported.is_whole),
        commit=commit,
        companions=tuple(str(r) for project, r in companions.items() if project not in pins),
        declared=pins,
        memory=_bytes(settings["memory"]) if "memory" in settings else None,
    )


def with_companions(environment: Environment, names: Iterable[str]) -> Environment:
    present = {*environment.declared, *(pin(Requirement(r))[0] for r in environment.companions)}
    added = [name for name in dict.fromkeys(names) if name not in present]
    return replace(environment, companions=(*environment.companions, *added))


def add_requirements_of_frameworks(own: Environment, platform: str) -> Environment:
    """With the system libraries, variables and undeclared packages that its frameworks need."""
    pins = dict(pin(Requirement(line)) for line in own.companions) | dict(own.declared)
    releases = [
        frameworks.framework(name).release(str(version or _NEWEST), platform)
        for name, version in pins.items()
    ]
    libraries = [name for r in releases for name in r.libraries if name not in own.declared]
    variables = {name: value for release in releases for name, value in release.variables.items()}
    completed = replace(
        own,
        conda=(*own.conda, *dict.fromkeys(libraries)),
        variables=variables | dict(own.variables),
    )
    return with_companions(completed, (name for r in releases for name in r.undeclared))


def _family(own: Environment, settings: dict[str, Node], resolver: Resolver) -> list[Environment]:
    """One environment for each version: the catalogue's pins, unless the user has their own."""
    framework = frameworks.framework(own.name)
    platform = resolver.locks.platform.name
    members = []
    for version in _versions(own.name, settings["versions"], resolver):
        release = framework.release(version, platform)
        overridden = own.declared.keys() - {framework.name}
        packages = [p for p in release.packages if pin(Requirement(p))[0] not in overridden]
        conda = [spec for spec in release.conda if conda_pin(spec)[0] not in overridden]
        pins = {framework.name: Version(version)}
        members.append(
            replace(
                with_companions(own, release.undeclared),
                name=f"{own.name}-{version}",
                family=own.name,
                python=own.python if own.python_is_users else release.python,
                packages=(*packages, *own.packages),
                conda=(*conda, *own.conda),
                declared=pins | dict(own.declared) | pins,
                variables=release.variables,
                unavailable=framework.lack(version, platform),
            )
        )
    return members


def _versions(family: str, node: Node, resolver: Resolver) -> list[str]:
    if node.is_mapping:
        settings = node.keys(["last"])
        node.require(settings, "last")
        return resolver.latest(family, settings["last"].integer(1, 100))
    if not node.each():
        node.fail("`versions` is empty.")
    for item in node.each():
        if parse_version(item.text()) is None:
            item.fail(f"`{item.text()}` is not a version. List exact releases, or use {{last: 3}}.")
    return [checked_name(item) for item in node.each()]


def _default_python(pins: _Declared) -> str:
    """What the first framework needs. numpy is in most environments, so it counts last."""
    for name in sorted(pins, key=lambda name: (not pins[name], name == "numpy")):
        if name in frameworks.FRAMEWORKS:
            return frameworks.FRAMEWORKS[name].release(str(pins[name] or _NEWEST)).python
    return frameworks.DEFAULT_PYTHON


def _python(node: Node) -> str:
    match = re.fullmatch(r"3\.(\d+)(\.\d+)?", node.text())
    if not match or int(match[1]) < 6:
        node.fail(f"`python` must be 3.6 or later, written as 3.11, not `{node.text()}`.")
    return node.text()


def _is_path(text: str) -> bool:
    return "://" not in text and (text[0] in "./~" or "/" in text or text.endswith(".whl"))


def _requirement(node: Node) -> Requirement:
    try:
        requirement = Requirement(node.text())
    except InvalidRequirement:
        hint = 'Write it as pip does: "numpy==1.26.4".'
        if node.text()[0] in "<>=!~":
            hint = 'Inside [ ], quote a requirement that holds a comma: "numpy>=1,<2".'
        node.fail(f"`{node.text()}` is not a requirement. {hint}")
    if requirement.url:
        node.fail(f"a lock holds no URL. Download {requirement.name}, and give its path.")
    return requirement


def _conda_spec(node: Node) -> str:
    if not CONDA_SPEC.match(node.text()):
        node.fail(f'`{node.text()}` is not a conda-forge spec, such as "numpy=1.26.4".')
    # The channel may be a mirror, under another name.
    return node.text().removeprefix("conda-forge::")


def _local(node: Node) -> Path:
    """A wheel's name changes from night to night, so it can be a glob."""
    if not re.search(r"[*?[]", node.text()) or node.as_path().exists():
        return node.path()
    found = sorted(glob.glob(os.path.expanduser(node.text()), root_dir=node.file.parent))
    if not found:
        node.fail(f"{node.text()} matches no file. Paths are relative to {node.file.name}.")
    if len(found) > 1:
        node.fail(f"{node.text()} matches {', '.join(found[:5])}. It must match just one file.")
    return Path(os.path.abspath(node.file.parent / found[0]))


def _wheel_pin(node: Node, path: Path) -> list[tuple[str, Version | None]]:
    if path.is_dir():
        return []
    try:
        name, version, _, _ = parse_wheel_filename(path.name)
    except InvalidWheelFilename:
        node.fail(f"{node.text()} is neither a wheel nor a project's folder.")
    return [(frameworks.project(name), version)]


def _bytes(node: Node) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([MG])(i?B)?", node.text(), re.IGNORECASE)
    if not match or not float(match[1]):
        node.fail(f"`memory` must be a size such as 512M or 4G, not `{node.text()}`.")
    return int(float(match[1]) * (1 << (20 if match[2] in "Mm" else 30)))
