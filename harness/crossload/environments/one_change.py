"""Locks an environment with `from`: its baseline's lock, with some packages changed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from crossload.catalogue import frameworks
from crossload.catalogue.frameworks import CONDA_BUILDS, supplies
from crossload.core.matrix import Environment
from crossload.environments import conda, cpu_builds, pypi, wheels
from crossload.environments.local_packages import clean_copy
from crossload.environments.lock import CondaPackage, Lock, PypiPackage
from crossload.environments.nearest import Nearest
from crossload.environments.platforms import Platform
from crossload.environments.requirements import (
    conda_pin,
    index_options,
    pin,
    read_requirements,
    without_versions,
)
from crossload.environments.solve import WITH_PKG_RESOURCES, Solution
from crossload.environments.versions import parse_version
from crossload.util.errors import EnvError

_Conda = tuple[CondaPackage, ...]
_Pypi = tuple[PypiPackage, ...]


def solve_from(
    environment: Environment, base: Lock, platform: Platform, root: Path, say: Callable[[str], None]
) -> Solution:
    assert environment.baseline
    own = [path for path in environment.paths if path not in environment.baseline.paths]
    inherited = {supplies(p.name): root / p.path for p in base.pypi if p.path}
    named = [*map(Requirement, environment.packages)]
    overrides = [*cpu_builds.overrides(named), *environment.overrides]
    with ExitStack() as stack:
        copies = {
            path: stack.enter_context(clean_copy(path, ["*"])).resolve()
            for path in (*own, *inherited.values())
        }
        originals = {copy: path for path, copy in copies.items()}
        index = pypi.Index(platform, root, index_options(environment), overrides, {}, originals)
        local = {name: copies[path].as_uri() for name, path in inherited.items()}
        paths = [copies[path].as_uri() for path in own]
        return _Change(environment, base, index, named, paths, local, say).solve()


@dataclass(frozen=True)
class _Change:
    environment: Environment
    base: Lock
    index: pypi.Index
    # What is to change: by name, and by the URLs of local packages.
    named: Sequence[Requirement]
    paths: Sequence[str]
    # The baseline's local packages.
    local: Mapping[str, str]
    say: Callable[[str], None]

    def solve(self) -> Solution:
        from_conda = self._solve_conda(self._conda_changes)
        try:
            from_pypi = self._solve_pypi(from_conda)
        except pypi.UnsatisfiableError:
            if not (forced := self._find_forced_in_conda(from_conda)):
                raise
            from_conda = self._solve_conda(self._conda_changes | forced)
            from_pypi = self._solve_pypi(from_conda)
        from_conda, from_pypi = self._with_cpu_builds(from_conda, from_pypi)
        # An index can add files to a release, which would make it look rebuilt.
        before = {
            (p.name, p.version): p for p in self.base.pypi if self._keeps_python and not p.path
        }
        return from_conda, tuple(
            p if p.path else before.get((p.name, p.version), p) for p in from_pypi
        )

    @cached_property
    def _old_python(self) -> str:
        return ".".join(conda.python_release(self.base.conda).split(".")[:2])

    @cached_property
    def _python(self) -> str:
        """The baseline's, unless a release that is asked for has no wheel for it."""
        if not self.environment.python_is_open:
            return self.environment.python
        pins = [r for r in self.named if pin(r)[1]]
        for requirement in (r for r in self.named if not pin(r)[1]):
            if newest := self.index.newest(str(requirement)):
                pins.append(Requirement(f"{requirement.name}=={newest}"))
        return wheels.choose_python(self.index, pins, self._old_python)

    @property
    def _keeps_python(self) -> bool:
        return f"{conda.python_release(self.base.conda)}.".startswith(f"{self._python}.")

    @cached_property
    def _swapped(self) -> dict[str, str]:
        """The conda builds that stand in for PyPI's wheels, with their versions."""
        asked = {conda_pin(spec)[0] for spec in self.environment.conda}
        found = {supplies(p.name): p.version for p in self.base.conda if p.python}
        builds = (n for n in CONDA_BUILDS if n in found and n not in asked)
        names = (n for name in builds for n in (name, *CONDA_BUILDS[name].extensions))
        return {name: found[name] for name in names if name in found and name not in asked}

    def _provided(self, from_conda: _Conda) -> dict[str, str]:
        """What a stand-in brought along is PyPI's to replace, as it was in the baseline."""
        asked = {conda_pin(spec)[0] for spec in self.environment.conda}
        found = {supplies(p.name): p.version for p in from_conda if p.python}
        if asked.isdisjoint(found):
            return {}
        return {n: v for n, v in found.items() if n not in self._swapped and parse_version(v)}

    @cached_property
    def _conda_changes(self) -> dict[str, str]:
        """A package that the baseline has from conda stays conda's."""
        provided = self._provided(self.base.conda)
        found = {}
        for requirement in (r for r in self.named if supplies(r.name) in provided):
            name = self._in_conda(supplies(requirement.name)).name
            releases = filter(None, map(parse_version, conda.versions(name, self.index.platform)))
            if not (fitting := list(requirement.specifier.filter(releases))):
                raise EnvError(
                    f"the baseline has {name} from conda-forge, which lacks {requirement}."
                )
            found[supplies(name)] = str(max(fitting))
        return found

    def _in_conda(self, name: str) -> CondaPackage:
        return next(package for package in self.base.conda if supplies(package.name) == name)

    def _conda_specs(self, changes: Mapping[str, str]) -> list[str]:
        """What the baseline asks of conda is asked for by name alone, so that it can be forced."""
        assert self.environment.baseline
        inherited = self.environment.baseline.conda
        own = [spec for spec in self.environment.conda if spec not in inherited]
        names = {conda_pin(spec)[0] for spec in self.environment.conda if spec in inherited}
        for package in self.base.conda:
            if (name := supplies(package.name)) in {*names, *changes}:
                build = " cpu*" if package.build.startswith("cpu") else ""
                version = f"=={changes[name]}" if name in changes else "*"
                own.append(f"{package.name} {version}{build}")
        return own

    def _solve_conda(self, changes: Mapping[str, str]) -> _Conda:
        assert self.environment.baseline
        is_same = all(Version(self._in_conda(n).version) == Version(v) for n, v in changes.items())
        added = set(self.environment.conda) - set(self.environment.baseline.conda)
        if self._keeps_python and is_same and added <= {p.name for p in self.base.conda}:
            return self.base.conda
        specs = self._conda_specs(changes)
        return conda.solve(self._python, specs, self.index.platform, self.base.conda)

    def _find_forced_in_conda(self, from_conda: _Conda) -> dict[str, str]:
        """Ask PyPI which of conda's packages the change cannot do with."""
        provided = self._provided(from_conda)
        held = {name: v for name, v in provided.items() if name in self.base.versions}
        if not held:
            return {}
        nearest = Nearest(self.index, conda.python_release(from_conda), {}, held)
        found = nearest.resolve(
            [*self.index.options, *self.environment.packages, *self.paths], [], []
        )
        versions = {p.name: p.version for p in found if p.name in held and p.version}
        return {name: v for name, v in versions.items() if Version(v) != Version(held[name])}

    def _solve_pypi(self, from_conda: _Conda, constraints: Sequence[str] = ()) -> _Pypi:
        python = conda.python_release(from_conda)
        provided = self._provided(from_conda)
        asked = [*(str(r) for r in self.named if supplies(r.name) not in provided), *self.paths]
        chosen = self._choose_versions(asked, python)
        changed = {*map(supplies, chosen), *provided}
        lines = [*self.index.options, *asked, *self._list_inherited(changed)]
        held = self._list_held(changed)
        spare = [p.name for p in self.base.pypi if p.name in held and not _is_build(p.name)]
        nearest = Nearest(self.index, python, provided, held, self._find_unfit(held))
        pins = [*constraints, *(f"{name}=={v}" for name, v in chosen.items() if v)]
        if limits := self._list_limits(chosen):
            with suppress(pypi.UnsatisfiableError):
                return nearest.resolve(lines, [*pins, *limits], spare)
        return nearest.resolve(lines, pins, spare)

    def _choose_versions(self, asked: Sequence[str], python: str) -> dict[str, str | None]:
        """With no pin it is the newest, whatever the baseline allows. A path has None."""
        wanted = {str(canonicalize_name(r.name)): pin(r)[1] for r in self.named if str(r) in asked}
        if all(wanted.values()) and not self.paths and not any("*" in line for line in asked):
            return {name: v.public for name, v in wanted.items() if v}
        own = [str(r) for r in self.named if str(r) in asked]
        lines = [*self.index.options, *own, *self.paths]
        found = self.index.list_releases(lines, python)
        if len(own) > 1:  # They have to fit one another.
            with suppress(pypi.UnsatisfiableError):
                together = self.index.resolve(lines, python, {}, [], None)
                found |= {p.name: p.version for p in together if p.name in wanted}
        return found

    def _list_inherited(self, changed: set[str]) -> Iterator[str]:
        own = {supplies(r.name): r for r in self.named}
        for requirement in self._inherited:
            name = supplies(requirement.name)
            if name not in changed and name not in self.local:
                yield without_versions(requirement)
            elif name in own and requirement.extras:
                yield f"{own[name].name}[{','.join(sorted(requirement.extras))}]"
        yield from (url for name, url in self.local.items() if name not in changed)
        for companion in map(Requirement, self.environment.companions):
            if supplies(companion.name) not in {*changed, *self.local}:
                is_new = supplies(companion.name) not in self.base.versions
                yield str(companion) if is_new else without_versions(companion)
        if "numpy" not in changed:  # The worker needs it.
            yield "numpy"

    @cached_property
    def _inherited(self) -> list[Requirement]:
        """What the baselines name. The CUDA libraries go with the build of their framework."""
        found = list[Requirement]()
        baseline = self.environment.baseline
        while baseline:
            named = [*map(Requirement, baseline.packages)]
            named += read_requirements(baseline.requirements).named if baseline.requirements else []
            later = {supplies(requirement.name) for requirement in found}
            found += (r for r in named if supplies(r.name) not in later)
            baseline = baseline.baseline
        return [r for r in found if not frameworks.is_cuda_library(r.name)]

    def _list_held(self, changed: set[str]) -> dict[str, str]:
        """Under each name that it may be asked for by, and those that matter most first."""
        packages = {p.name: p.version for p in self.base.pypi if p.version and not p.path}
        brought = (p for p in self.base.conda if p.python and parse_version(p.version))
        versions = {supplies(p.name): p.version for p in brought}
        versions |= {supplies(name): version for name, version in packages.items()} | packages
        declared = self.environment.declared
        order = sorted(
            versions, key=lambda n: (n not in frameworks.FRAMEWORKS, n not in declared, n)
        )
        return {name: versions[name] for name in order if supplies(name) not in changed}

    def _find_unfit(self, held: Mapping[str, str]) -> list[str]:
        if self._keeps_python:
            return []
        names = {*(package.name for package in self.base.pypi), *self._swapped}
        names |= set(map(frameworks.project, names))
        pins = [Requirement(f"{name}=={held[name]}") for name in sorted(names & held.keys())]
        lacking = _list_lacking(self.index, pins, self._python)
        never = _list_lacking(self.index, lacking, self._old_python)
        return [requirement.name for requirement in lacking if requirement not in never]

    def _list_limits(self, chosen: Mapping[str, str | None]) -> list[str]:
        """What the new releases cannot run without, and the old ones could."""
        limits = [] if "setuptools" in self.base.versions else [WITH_PKG_RESOURCES]
        for name, version in chosen.items():
            entry = frameworks.framework(name)
            old = parse_version(self.base.versions.get(entry.name) or "")
            before = entry.release(str(old)).limits if old else []
            after = entry.release(version).limits if version else []
            limits += (limit for limit in after if limit not in before)
        return [limit for limit in limits if pin(Requirement(limit))[0] not in chosen]

    def _with_cpu_builds(self, from_conda: _Conda, from_pypi: _Pypi) -> Solution:
        changed = {supplies(requirement.name) for requirement in self.named}
        named = [*self.named, *(r for r in self._inherited if supplies(r.name) not in changed)]
        stand_ins = {p.name: p.version for p in from_pypi if p.name in self._swapped and not p.path}
        if self._swapped and stand_ins == self._swapped and from_conda is self.base.conda:
            # These very builds stay, and what they brought along unless it has moved.
            same = {(supplies(p.name), p.version) for p in from_conda if p.python}
            rest = (p for p in from_pypi if p.path or (p.name, p.version) not in same)
            from_pypi = tuple(p for p in rest if not frameworks.is_cuda_library(p.name))
        elif cpu_builds.asks_for_cuda(named) and not self._swapped:
            return from_conda, from_pypi
        specs = self._conda_specs(self._conda_changes)
        # No other release is to stand in for one that the baseline has.
        named += (
            Requirement(p.name) for p in from_pypi if self.base.versions.get(p.name) == p.version
        )

        def resolve(constraints: Sequence[str]) -> _Pypi:
            return self._solve_pypi(from_conda, constraints)

        swap = cpu_builds.Swap(self.index, self._python, specs, named, resolve, self.say)
        solved, swapped = replace(swap, kept=self.base.conda).apply(from_conda, from_pypi)
        names = {package.name for package in swapped}
        return tuple(p for p in solved if not p.python or supplies(p.name) not in names), swapped


def _list_lacking(index: pypi.Index, pins: Sequence[Requirement], python: str) -> list[Requirement]:
    """Those that have no wheel for this Python."""
    if not pins or index.wheels(pins, python) is not None:
        return []
    if len(pins) == 1:
        return list(pins)
    half = len(pins) // 2
    return _list_lacking(index, pins[:half], python) + _list_lacking(index, pins[half:], python)


def _is_build(name: str) -> bool:
    """It comes back under the name that is asked for, or with what needs it."""
    return supplies(name) != name or frameworks.is_cuda_library(name)
