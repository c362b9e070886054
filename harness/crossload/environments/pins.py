"""Checks a lock against what its environment asks for, and says which versions were asked for."""

from collections.abc import Iterator

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from crossload.catalogue import frameworks
from crossload.core.matrix import Environment
from crossload.environments.lock import Lock
from crossload.environments.platforms import marker_variables
from crossload.environments.requirements import Requirements, conda_pin, pin, read_requirements
from crossload.environments.versions import parse_version


def missed_pins(environment: Environment, lock: Lock) -> Iterator[str]:
    """In words, each requirement that the lock does not satisfy."""
    listed = _read_listed(environment)
    python = str(lock.versions.get("python"))
    if not environment.python_is_open and not _is_release_of(python, Version(environment.python)):
        yield f"Python {environment.python} is asked for, and the lock has {python}"
    markers = marker_variables(lock.platform, python)
    required = [*map(Requirement, environment.packages), *listed.named]
    for requirement in (*required, *listed.constraints):
        name = frameworks.project(requirement.name)
        if requirement.marker and not requirement.marker.evaluate(markers):
            continue
        if name not in lock.versions:
            # A CPU build comes without the CUDA libraries that `pip freeze` lists.
            if requirement in required and not frameworks.is_cuda_library(name):
                yield f"{requirement} is asked for, and the lock has no {name}"
        elif not _satisfies(requirement, lock.versions[name], environment.needs_gpu):
            yield f"{requirement} is asked for, and the lock has {lock.versions[name]}"
    from_conda = {frameworks.project(package.name): package.version for package in lock.conda}
    inherited = environment.baseline.conda if environment.baseline else ()
    for name, version in (conda_pin(s) for s in environment.conda if s not in inherited):
        locked = from_conda.get(name) or lock.versions.get(name)
        if version and locked and not _is_release_of(locked, version):
            yield f"{name} {version} is asked for, and the lock has {locked}"


def given_versions(environment: Environment, lock: Lock) -> set[str]:
    """The packages whose locked version the user gave, or the model's file recorded."""
    listed = _read_listed(environment)
    requirements = [*map(Requirement, environment.companions), *listed.constraints]
    pins = [*environment.declared.items(), *map(pin, requirements)]
    given = {
        name
        for name, version in pins
        if version and _is_release_of(lock.versions.get(name) or "", version)
    }
    given |= {frameworks.project(package.name) for package in lock.pypi if package.path}
    if not environment.python_is_open or listed.python:
        given.add("python")
    if environment.baseline:
        given |= given_versions(environment.baseline, lock)
    return given | set(map(frameworks.supplies, given))


def _read_listed(environment: Environment) -> Requirements:
    file = environment.requirements
    return read_requirements(file) if file else Requirements()


def _satisfies(requirement: Requirement, locked: str | None, on_gpu: bool) -> bool:
    if (version := parse_version(locked or "")) is None:  # A project that is not built yet.
        return True
    pinned = pin(requirement)[1]
    # `torch==2.6.0+cpu` gets conda-forge's CPU build, and a GPU build has post-releases of its own.
    is_other_build = on_gpu and canonicalize_name(requirement.name) in frameworks.FRAMEWORKS
    if pinned and (pinned.local == "cpu" or is_other_build):
        return _is_release_of(str(version), pinned)
    return requirement.specifier.contains(version, prereleases=True)


def _is_release_of(locked: str, asked: Version) -> bool:
    """3.11.9 is a release of 3.11. What is no version to Python cannot be told from one."""
    if (version := parse_version(locked)) is None:
        return bool(locked)
    return (*version.release, 0, 0)[: len(asked.release)] == asked.release
