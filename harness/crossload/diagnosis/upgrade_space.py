"""The environments that a baseline can be upgraded to, within its project's constraints."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

from crossload.catalogue import frameworks
from crossload.config.environments import add_requirements_of_frameworks
from crossload.core.matrix import Environment
from crossload.diagnosis.bench import Versions
from crossload.diagnosis.trials import (
    FROM_PYPI,
    PYTHON,
    ResolvedEnvironment,
    list_requested,
    own_variables,
)
from crossload.environments import platforms, releases
from crossload.environments.exports import Wanted
from crossload.environments.project_limits import Limit, has_members, read_limits, unpinned
from crossload.environments.requirements import (
    Requirements,
    conda_pin,
    index_options,
    read_requirements,
)
from crossload.project.project import Project
from crossload.util.errors import UsageError
from crossload.util.folders import write_text_atomically
from crossload.util.hashing import hash_value
from crossload.util.names import as_name
from crossload.util.yaml_nodes import parse

_CONDA_PIN = re.compile(r"[\w.-]+[\s=]+\d[\w.]*(=.*)?$")


def public_versions(resolved: ResolvedEnvironment) -> dict[str, Version]:
    """Without Python, local packages and the names of builds, none of which is upgraded."""
    local = {frameworks.project(package.name) for package in resolved.lock.pypi if package.path}
    found = sorted(resolved.versions.items())
    return {name: Version(v.public) for name, v in found if name not in (PYTHON, *local)}


@dataclass(frozen=True)
class UpgradeSpace:
    """Makes up environments with the baseline's Python, and no package older than it has."""

    project: Project
    base: ResolvedEnvironment

    @cached_property
    def baseline(self) -> dict[str, Version]:
        return public_versions(self.base)

    @cached_property
    def source(self) -> Path | None:
        """The lock or the requirements file that the matrix names, in the working tree."""
        return self._stanza[0]

    @cached_property
    def limits(self) -> list[Limit]:
        """Only those on packages that the baseline has, or may come to have."""
        found = []
        for limit in self._all_limits():
            version = self.base.versions.get(frameworks.supplies(limit.name))
            if version is None or limit.allows(version):
                found.append(limit)
            elif limit.is_installed:
                name = self.base.environment.name
                raise UsageError(
                    f"The project asks for {limit}, and its baseline, {name}, has {version}.\n"
                    f"Lock the project, and bring that change to {name} first."
                )
        return found

    @cached_property
    def from_conda(self) -> dict[str, str]:
        """The packages that conda supplies, each with its name there."""
        asked = {conda_pin(spec)[0] for spec in self._conda_specs} & self.baseline.keys()
        builds = {build.name for build in frameworks.CONDA_BUILDS.values()}
        names = (p.name for p in self.base.lock.conda if p.python and p.name not in builds)
        return {frameworks.project(name): name for name in names} if asked else {}

    def spelling(self, package: str) -> str:
        """Give the name under which the user installs it, such as xgboost-cpu."""
        return self.from_conda.get(package) or self._spellings.get(package, package)

    def releases(self, package: str) -> list[Version]:
        """List the final releases that are not yanked, and that the project allows."""
        limits = [one for one in self.limits if frameworks.supplies(one.name) == package]
        return [v for v in self._published(package) if all(one.allows(v) for one in limits)]

    def environment(
        self, pins: Versions, ceilings: Versions, near: Versions, label: str
    ) -> Environment:
        """All that is not pinned is as `near` has it if that fits, and else at its newest."""
        own = self.base.environment
        roots = self._roots | {n: self._roots.get(n, self.spelling(n)) for n in pins}
        packages = [
            f"{line}=={pins[name]}" if name in pins else line
            for name, line in roots.items()
            if name not in self.from_conda
        ]
        constraints = [*self._constraints]
        conda = [self._as_floor(spec) for spec in self._conda_specs]
        conda += [f"{self.spelling(n)}=={v}" for n, v in pins.items() if n in self.from_conda]
        for name, version in ceilings.items():
            (conda if name in self.from_conda else constraints).append(
                f"{self.spelling(name)}<={version}"
            )
        preferred = {self.spelling(name): str(version) for name, version in near.items()}
        key = hash_value([self.base.lock.digest, packages, constraints, conda, preferred])[:8]
        python = str(self.base.lock.versions[PYTHON])
        root = self.project.locks.root
        made = Environment(
            name=f"{as_name(label)[:80]}_{key}",
            trial_label=as_name(label)[:80],
            python=python,
            python_is_users=True,
            packages=tuple(packages),
            conda=tuple(conda),
            paths=tuple(root / package.path for package in self.base.lock.pypi if package.path),
            requirements=self._write_constraints(key, constraints),
            declared={n: pins.get(n) for n in (*roots, *own.declared) if n in self.baseline},
            variables=own_variables(self.base),
            memory=own.memory,
            settings=own.settings,
            preferred=preferred,
            index_options=index_options(own),
            overrides=own.overrides,
            is_whole=own.is_whole,
        )
        return add_requirements_of_frameworks(made, self.base.lock.platform)

    @cached_property
    def _stanza(self) -> tuple[Path | None, Wanted]:
        """An Environment has only the export of its lock, so the matrix is asked again."""
        own = self.base.environment
        sections = {key.text(): node for key, node in parse(self.project.matrix.path).pairs()}
        entries = {key.text(): node for key, node in sections["environments"].pairs()}
        names = [name for name in entries if own.lock_name.startswith(name)]
        settings = {key.text(): node for key, node in entries[max(names, key=len)].pairs()}
        if "requirements" not in settings:
            return None, Wanted()
        extras, groups = (
            [item.text() for item in settings[key].each()] if key in settings else []
            for key in ("extras", "groups")
        )
        return settings["requirements"].as_path(), Wanted(extras, groups)

    @cached_property
    def _listed(self) -> Requirements:
        file = self.base.environment.requirements
        return read_requirements(file) if file else Requirements()

    @property
    def _has_project(self) -> bool:
        return bool(self.source and self.source.name in ("uv.lock", "poetry.lock"))

    def _all_limits(self) -> Iterator[Limit]:
        own = self.base.environment
        lock = self.base.lock
        markers = platforms.marker_variables(lock.platform, str(lock.versions[PYTHON]))
        # What the catalogue adds for one release is no wish of the user's.
        release = own.family and frameworks.framework(own.family).release(
            str(own.declared[frameworks.project(own.family)]), lock.platform
        )
        given = [Requirement(p) for p in own.packages if not release or p not in release.packages]
        constraining = [*self._listed.constraints]
        if self.source and self._has_project:
            yield from read_limits(self.source, self._stanza[1], markers)
        else:
            given += self._listed.named
            if self.source and (compiled_from := self.source.with_suffix(".in")).is_file():
                constraining += read_requirements(compiled_from).named
        for one in (*given, *constraining):
            if not one.marker or one.marker.evaluate(markers):
                yield unpinned(one, one in given)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        locked = [p.name for p in self.base.lock.pypi if p.name != frameworks.framework(p.name).cpu]
        own = self.base.environment
        named = (one.name for one in (*self._listed.named, *map(Requirement, own.packages)))
        return {frameworks.supplies(name): name for name in (*locked, *named)}

    @cached_property
    def _roots(self) -> dict[str, str]:
        """What is asked for by name. A project's other packages go when nothing needs them."""
        extras: dict[str, set[str]] = {}
        if self.source and self._has_project and not has_members(self.source):
            names = [pin for pin, _ in map(conda_pin, self.base.environment.conda)]
            names += (Requirement(line).name for line in self.base.environment.companions)
            extras = {frameworks.supplies(name): set() for name in names}
        else:
            for name, line in list_requested(self.base).items():
                extras[frameworks.supplies(name)] = Requirement(line).extras
        for limit in (limit for limit in self.limits if limit.is_installed):
            extras.setdefault(frameworks.supplies(limit.name), set()).update(limit.extras)
        return {
            name: self.spelling(name) + (f"[{','.join(sorted(wanted))}]" if wanted else "")
            for name, wanted in extras.items()
            if name in self.baseline
        }

    @cached_property
    def _constraints(self) -> list[str]:
        floors = (item for item in self.baseline.items() if item[0] not in self.from_conda)
        lines = [f"{self.spelling(name)}>={version}" for name, version in floors]
        for limit in self.limits:
            if len(limit.ranges) > 1:  # pip has no way to say "or".
                published = self._published(frameworks.supplies(limit.name))
                lines += (f"{limit.name}!={v}" for v in published if not limit.allows(v))
            elif limit.ranges[0]:
                lines.append(str(limit))
        return lines

    @cached_property
    def _conda_specs(self) -> list[str]:
        own = self.base.environment.conda
        others = [spec for spec in own if conda_pin(spec)[0] not in FROM_PYPI]
        has_python_packages = any(conda_pin(spec)[0] in self.baseline for spec in others)
        return others + [s for s in own if has_python_packages and conda_pin(s)[0] == "numpy"]

    def _as_floor(self, spec: str) -> str:
        name = conda_pin(spec)[0]
        if name in self.from_conda and _CONDA_PIN.match(spec):
            return f"{self.spelling(name)}>={self.baseline[name]}"
        return spec

    def _published(self, package: str) -> list[Version]:
        own = self.base.environment
        platform = self.project.locks.platform
        if package in self.from_conda:
            found = releases.of_conda_package(self.spelling(package), platform)
        elif own.needs_gpu or not (
            found := releases.on_conda(frameworks.framework(package), platform)
        ):
            root = self.project.locks.root
            listed = releases.on_pypi(self.spelling(package), index_options(own), root)
            found = [version for version, is_yanked in listed.items() if not is_yanked]
        return sorted({Version(version.public) for version in found if not version.is_prerelease})

    def _write_constraints(self, key: str, lines: Sequence[str]) -> Path:
        folder = self.project.options.artifacts_folder / "trials"
        write_text_atomically(folder / f"{key}.constraints.txt", "\n".join(lines) + "\n")
        write_text_atomically(file := folder / f"{key}.txt", f"-c {key}.constraints.txt\n")
        return file


def only_importing(environment: Environment, packages: set[str]) -> Environment:
    """The same environment, whose worker starts sooner as it imports no other framework."""
    declared = {name: pin for name, pin in environment.declared.items() if name in packages}
    return replace(environment, declared=declared)
