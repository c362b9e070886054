"""Puts each framework's CUDA build in its place, with the libraries that its release needs.

It comes after resolving, so every other package is the one that pip would have installed.
"""

from collections.abc import Sequence
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.version import Version

from crossload.catalogue import frameworks
from crossload.environments import conda, pypi
from crossload.environments.lock import CondaPackage, PypiPackage
from crossload.environments.platforms import Platform
from crossload.util.errors import EnvError

_Solution = tuple[tuple[CondaPackage, ...], tuple[PypiPackage, ...]]


def with_driver(platform: Platform) -> Platform:
    """conda's packages ask for a driver. A lock must not depend on that of whoever made it."""
    return replace(platform, system={**platform.system, "__cuda": "13.0"})


def apply(
    index: pypi.Index,
    python: str,
    conda_specs: Sequence[str],
    from_conda: tuple[CondaPackage, ...],
    from_pypi: tuple[PypiPackage, ...],
) -> _Solution:
    names = [*(p.name for p in from_conda if p.python), *(p.name for p in from_pypi)]
    if not any(frameworks.framework(frameworks.supplies(name)).cuda for name in names):
        offered = ", ".join(name for name, entry in frameworks.FRAMEWORKS.items() if entry.cuda)
        raise EnvError(f"it has no package with a CUDA variant. These have one: {offered}.")
    builds = {p.name: build for p in from_pypi if (build := _build(p))}
    libraries = [spec for build in builds.values() for spec in build.conda]
    # A GPU build of the user's own choice needs its compiler too.
    if more := [*libraries, *frameworks.gpu_compilers(p.name for p in from_pypi)]:
        from_conda = conda.solve(python, [*conda_specs, *more], index.platform)
    if not builds:
        return from_conda, from_pypi
    kept = [p for p in from_pypi if p.name not in builds]
    provided = {frameworks.project(p.name): p.version for p in from_conda if p.python}
    provided |= {p.name: p.version for p in kept if p.version}
    lines = [*index.options, *(line for build in builds.values() for line in build.packages)]
    added = index.resolve(lines, conda.python_release(from_conda), provided, [], None)
    return from_conda, tuple(sorted([*kept, *added], key=lambda package: package.name))


def _build(package: PypiPackage) -> frameworks.CudaBuild | None:
    """None for what is no framework, and for a GPU build that is the user's own choice."""
    entry = frameworks.framework(frameworks.supplies(package.name))
    if not entry.cuda or package.path or not package.version or Version(package.version).local:
        return None
    build = entry.cuda_build(Version(package.version))
    if frameworks.project(package.name) != entry.name:
        return build if build and Requirement(build.packages[0]).name == package.name else None
    if build is None:
        raise EnvError(f"the catalogue has no CUDA build of {entry.name} {package.version}.")
    return build
