"""Puts a framework's CPU build in the place of PyPI's default one, and leaves CUDA out.

It comes after resolving, so every other package is the one that pip would have installed.
"""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from crossload.catalogue import frameworks
from crossload.environments import conda, pypi
from crossload.environments.lock import CondaPackage, PypiPackage
from crossload.environments.requirements import pin
from crossload.util.errors import EnvError

_MAX_TRIES = 6


def hold_all_but_builds(
    index: pypi.Index, python: str, pinned: Collection[str], dated: Sequence[PypiPackage]
) -> list[str]:
    """Pin what a date chose, but for an unpinned framework that is to be at its newest.

    So two releases of a library on top of it are compared on the same build. With no such
    framework the list is empty.
    """
    free = set[str]()
    for name, build in frameworks.CONDA_BUILDS.items():
        is_open = {name, *build.extensions}.isdisjoint(pinned) and _default_build(name, dated)
        if is_open and not set(build.newest_under).isdisjoint(pinned):
            free |= {p.name for p in index.resolve([name], python, {}, [], None)}
            free |= set(build.extensions)
    held = (p for p in dated if p.name not in free and not frameworks.is_cuda_library(p.name))
    return [f"{p.name}=={p.version}" for p in held if not p.path] if free else []


def asks_for_cuda(named: Sequence[Requirement]) -> bool:
    asked = (r for r in named if not frameworks.is_cuda_library(r.name))
    return any(re.search(r"cuda|-gpu\b|[-+]cu\d", str(r).lower()) for r in asked)


def overrides(named: Sequence[Requirement]) -> list[str]:
    """`torch==2.6.0+cpu` is on PyTorch's own index alone, and asks for what is given anyway."""
    pins = (pin(requirement) for requirement in named)
    return [f"{name}=={v.public}" for name, v in pins if v and v.local == "cpu"]


@dataclass(frozen=True)
class Swap:
    index: pypi.Index
    python: str
    conda_specs: Sequence[str]
    named: Sequence[Requirement]
    # Resolves again, with more constraints.
    resolve: Callable[[Sequence[str]], tuple[PypiPackage, ...]]
    say: Callable[[str], None]
    # The conda builds to keep, where they fit.
    kept: Sequence[CondaPackage] = ()

    def apply(
        self, from_conda: tuple[CondaPackage, ...], from_pypi: tuple[PypiPackage, ...]
    ) -> tuple[tuple[CondaPackage, ...], tuple[PypiPackage, ...]]:
        swapped = from_pypi
        specs = list(self.conda_specs)
        for name in frameworks.CONDA_BUILDS:
            version = _default_build(name, swapped)
            if version is None or not self._brings_cuda(swapped):
                continue
            try:
                from_conda, swapped = self._take_from_conda(name, version, swapped, specs)
            except EnvError:
                self.say(
                    f"conda-forge has no CPU build of {name} {version} that fits, so it is PyPI's "
                    "wheel, with several gigabytes of CUDA."
                )
                return from_conda, swapped
        swapped = tuple(map(self._cpu_distribution, swapped))
        if swapped != from_pypi:
            swapped = tuple(p for p in swapped if not frameworks.is_cuda_library(p.name))
        return from_conda, swapped

    def _brings_cuda(self, packages: Sequence[PypiPackage]) -> bool:
        """An old wheel has it inside. Those for Arm have none, or else ask for it."""
        is_asked_for = any(frameworks.is_cuda_library(package.name) for package in packages)
        return is_asked_for or self.index.platform.name == frameworks.CUDA_PLATFORM

    def _cpu_distribution(self, package: PypiPackage) -> PypiPackage:
        name = frameworks.framework(package.name).cpu
        if name and name != package.name and not package.path:
            found = self.index.wheels([Requirement(f"{name}=={package.version}")], self.python)
            return found[0].package if found else package
        return package

    def _take_from_conda(
        self, name: str, version: Version, from_pypi: tuple[PypiPackage, ...], specs: list[str]
    ) -> tuple[tuple[CondaPackage, ...], tuple[PypiPackage, ...]]:
        """conda-forge skips some releases and Pythons. If nobody named it, an earlier will do."""
        if name not in {pin(requirement)[0] for requirement in self.named}:
            wanted = f"{frameworks.CONDA_BUILDS[name].name}=*=cpu*"
            built = set(map(Version, conda.versions(wanted, self.index.platform)))
            for other in sorted((v for v in built if v <= version), reverse=True)[:_MAX_TRIES]:
                with suppress(EnvError):
                    packages = from_pypi if other == version else self.resolve([f"{name}=={other}"])
                    return self._solve_with(name, other, packages, specs)
        return self._solve_with(name, version, from_pypi, specs)

    def _solve_with(
        self, name: str, version: Version, from_pypi: tuple[PypiPackage, ...], specs: list[str]
    ) -> tuple[tuple[CondaPackage, ...], tuple[PypiPackage, ...]]:
        """If it succeeds, it adds what it asked of conda to `specs`."""
        extensions = [p for p in from_pypi if p.name in frameworks.CONDA_BUILDS[name].extensions]
        own = list(frameworks.framework(name).release(str(version)).conda)
        own += [f"{package.name}={package.version}=cpu*" for package in extensions]
        rest = tuple(p for p in from_pypi if p.name != name and p not in extensions)
        names = {package.name for package in rest}
        solved = conda.solve(self.python, [*specs, *own], self.index.platform, self.kept)
        specs += own
        return tuple(p for p in solved if canonicalize_name(p.name) not in names), rest


def _default_build(name: str, packages: Sequence[PypiPackage]) -> Version | None:
    """Give a package's version, if it is a default build from an index."""
    found = (Version(p.version) for p in packages if p.name == name and p.version and not p.path)
    return next((version for version in found if not version.local), None)
