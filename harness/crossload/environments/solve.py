"""Chooses every package of an environment, so that what is left open fits what is pinned."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from datetime import date, timedelta
from functools import partial
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

from crossload.catalogue import frameworks
from crossload.core.matrix import Environment
from crossload.environments import conda, cpu_builds, cuda_builds, pypi, wheels
from crossload.environments.local_packages import clean_copy
from crossload.environments.lock import CondaPackage, PypiPackage
from crossload.environments.platforms import Platform
from crossload.environments.requirements import (
    Requirements,
    conda_pin,
    index_options,
    pin,
    read_requirements,
)
from crossload.environments.versions import parse_version
from crossload.util.errors import EnvError

Solution = tuple[tuple[CondaPackage, ...], tuple[PypiPackage, ...]]
_Resolve = Callable[[Sequence[str]], tuple[PypiPackage, ...]]
# A release's wheels, and those of its sister projects, are uploaded over a few days.
_SETTLING = timedelta(days=7)
# Later releases of setuptools warn of pkg_resources, and from 82 on they do not have it.
WITH_PKG_RESOURCES = "setuptools<81"
_PKG_RESOURCES_REMOVED = date(2026, 2, 8)


def solve(
    environment: Environment, platform: Platform, root: Path, say: Callable[[str], None]
) -> Solution:
    with ExitStack() as stack:
        # To learn what a project depends on can take a build, and the projects beside it.
        originals = {
            stack.enter_context(clean_copy(p, ["*"])).resolve(): p for p in environment.paths
        }
        return _solve(environment, platform, root, originals, say)


def _solve(
    environment: Environment,
    platform: Platform,
    root: Path,
    originals: dict[Path, Path],
    say: Callable[[str], None],
) -> Solution:
    if environment.needs_gpu:
        platform = cuda_builds.with_driver(platform)
    file = environment.requirements
    listed = read_requirements(file) if file else Requirements()
    named = [*map(Requirement, environment.packages), *listed.named]
    overrides = [*cpu_builds.overrides(named), *environment.overrides]
    options = index_options(environment)
    index = pypi.Index(platform, root, options, overrides, environment.preferred, originals)
    companions = [Requirement(line) for line in environment.companions]
    pins, soft_pins = ([r for r in group if pin(r)[1]] for group in (named, companions))

    python = environment.python
    if environment.python_is_open:
        python = wheels.choose_python(index, pins, python)
    soft_pins = [wish for wish in soft_pins if wheels.uploaded(index, [wish], python)]
    day = None
    if _is_dated(environment, listed) and (day := wheels.uploaded(index, pins + soft_pins, python)):
        if environment.python_is_open and not environment.python_is_users:
            python = wheels.python_of_the_day(index, pins + soft_pins, python, day)
        day = max(day + _SETTLING, wheels.established(python))

    specs, from_conda = _solve_conda(python, environment.conda, named, platform)
    provided = {frameworks.project(p.name): p.version for p in from_conda if p.python}
    _refuse_overlap(named, provided)
    # The worker needs numpy.
    lines = [*environment.packages, *([] if "numpy" in provided else ["numpy"])]
    lines += environment.index_options
    lines += [copy.as_uri() for copy in originals]
    lines += [f"-r {file.resolve().as_uri()}"] if file else []
    lines += [_drop_pin(r) if pin(r)[1] else str(r) for r in companions]
    if not lines:
        return from_conda, ()
    limits = _limits(pins, soft_pins)
    # A private index may lack it.
    if (
        "setuptools" not in provided
        and _expects_pkg_resources(environment, python, day)
        and index.wheels([Requirement(WITH_PKG_RESOURCES)], python)
    ):
        lines.append("setuptools")
        limits.append(WITH_PKG_RESOURCES)
    versions = {name: version for name, version in provided.items() if parse_version(version)}
    resolve = partial(index.resolve, lines, conda.python_release(from_conda), versions)
    cutoff = day or _last_seen_on(environment, listed)
    from_pypi, resolve_more = _first_that_resolves(resolve, limits, cutoff, environment.bounds)
    from_pypi = _apply_soft_pins(soft_pins, named, from_pypi, resolve_more)
    if environment.needs_gpu:
        return cuda_builds.apply(index, python, specs, from_conda, from_pypi)
    if cpu_builds.asks_for_cuda(named):
        return from_conda, from_pypi
    pinned = {pin(requirement)[0] for requirement in (*pins, *soft_pins)}
    release = conda.python_release(from_conda)
    with suppress(pypi.UnsatisfiableError):
        if day and (held := cpu_builds.hold_all_but_builds(index, release, pinned, from_pypi)):
            from_pypi, resolve_more = _first_that_resolves(
                partial(_holding, resolve, held), limits, None, ()
            )
    swap = cpu_builds.Swap(index, python, specs, named, resolve_more, say)
    return swap.apply(from_conda, from_pypi)


def _solve_conda(
    python: str, specs: Sequence[str], named: Sequence[Requirement], platform: Platform
) -> tuple[Sequence[str], tuple[CondaPackage, ...]]:
    """What conda brings along follows a pin for PyPI, as in an environment.yml's `pip` list."""
    found = conda.solve(python, specs, platform)
    asked = {frameworks.project(conda_pin(spec)[0]) for spec in specs}
    brought = {frameworks.project(p.name): p for p in found if p.python}
    more = [
        f"{package.name} {wanted.specifier}"
        for wanted in named
        if (package := brought.get(frameworks.project(wanted.name)))
        and frameworks.project(package.name) not in asked
        and not wanted.specifier.contains(package.version, prereleases=True)
    ]
    if more:
        with suppress(EnvError):
            return [*specs, *more], conda.solve(python, [*specs, *more], platform)
    return specs, found


def _holding(
    resolve: Callable[[Sequence[str], date | None], tuple[PypiPackage, ...]],
    held: Sequence[str],
    limits: Sequence[str],
    day: date | None,
) -> tuple[PypiPackage, ...]:
    return resolve([*held, *limits], day)


def _is_all_pinned(environment: Environment, listed: Requirements) -> bool:
    """Whatever is asked for with no pin means its newest release, so nothing is held back then."""
    has_paths = environment.paths or listed.has_paths
    return all(environment.declared.values()) and not (environment.preferred or has_paths)


def _is_seen(environment: Environment) -> bool:
    """The catalogue says nothing of which releases go with another package's."""
    pins = environment.declared.items()
    return not environment.companions and all(frameworks.has_seen(*one) for one in pins)


def _is_dated(environment: Environment, listed: Requirements) -> bool:
    return _is_all_pinned(environment, listed) and not _is_seen(environment)


def _last_seen_on(environment: Environment, listed: Requirements) -> date | None:
    """A later dependency can break a framework that sets no limit, as numpy 2.6 did."""
    if not (_is_all_pinned(environment, listed) and _is_seen(environment)):
        return None
    days = (frameworks.framework(name).seen_on for name in environment.declared)
    return max(filter(None, days), default=None)


def _expects_pkg_resources(environment: Environment, python: str, day: date | None) -> bool:
    """Old releases import it and do not declare it, as every virtual environment had it."""
    # Those that the catalogue has seen are known to do without.
    if environment.is_whole or "setuptools" in environment.declared or _is_seen(environment):
        return False
    came_with_python = Version(python) < Version("3.12")
    return came_with_python or (day is not None and day < _PKG_RESOURCES_REMOVED)


def _limits(pins: Sequence[Requirement], soft_pins: Sequence[Requirement]) -> list[str]:
    """What the pinned frameworks cannot run without, unless the user has pinned it otherwise."""
    taken = {pin(requirement)[0] for requirement in pins}
    releases = (frameworks.framework(n).release(str(v)) for n, v in map(pin, [*pins, *soft_pins]))
    limits = (limit for release in releases for limit in release.limits)
    return [limit for limit in dict.fromkeys(limits) if pin(Requirement(limit))[0] not in taken]


def _first_that_resolves(
    resolve: Callable[[Sequence[str], date | None], tuple[PypiPackage, ...]],
    limits: Sequence[str],
    day: date | None,
    bounds: Sequence[str],
) -> tuple[tuple[PypiPackage, ...], _Resolve]:
    """The date and the limits are crossload's own additions, so they yield to the user's pins."""

    def attempt(
        limits: Sequence[str], day: date | None
    ) -> tuple[tuple[PypiPackage, ...], _Resolve]:
        return resolve(limits, day), lambda more: resolve([*limits, *more], day)

    if bounds:
        with suppress(pypi.UnsatisfiableError):
            return attempt([*limits, *bounds], None)
    if day:
        with suppress(pypi.UnsatisfiableError):
            return attempt(limits, day)
    if limits:
        with suppress(pypi.UnsatisfiableError):
            return attempt(limits, None)
    return attempt([], None)


def _apply_soft_pins(
    soft_pins: Sequence[Requirement],
    named: Sequence[Requirement],
    resolved: tuple[PypiPackage, ...],
    resolve: _Resolve,
) -> tuple[PypiPackage, ...]:
    """Give each companion its version, as long as that moves nothing that was asked for."""
    asked = {pin(requirement)[0] for requirement in named}
    kept = [
        f"{p.name}=={p.version}"
        for p in resolved
        if frameworks.project(p.name) in asked and not p.path
    ]
    wanted = [f"{wish.name}{wish.specifier}" for wish in soft_pins]
    if wanted:
        with suppress(pypi.UnsatisfiableError):
            return resolve([*kept, *wanted])
    for wish in wanted:
        with suppress(pypi.UnsatisfiableError):
            resolved = resolve([*kept, wish])
            kept.append(wish)
    return resolved


def _drop_pin(requirement: Requirement) -> str:
    extras = ",".join(sorted(requirement.extras))
    return f"{requirement.name}[{extras}]" if extras else requirement.name


def _refuse_overlap(named: Sequence[Requirement], provided: dict[str, str]) -> None:
    for requirement in named:
        version = provided.get(frameworks.project(requirement.name))
        if version and not requirement.specifier.contains(version, prereleases=True):
            raise EnvError(
                f"{requirement} is asked of PyPI, but the conda packages bring {version}.\n"
                "A package can come from only one of the two: move the pin to `conda:`."
            )
