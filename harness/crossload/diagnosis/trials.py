"""Makes up the environments between two others, each as like one of them as it can be."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from packaging.requirements import Requirement
from packaging.version import Version

from crossload.catalogue import frameworks
from crossload.config.environments import add_requirements_of_frameworks
from crossload.core.matrix import Environment, PublishedArtifact
from crossload.environments import platforms
from crossload.environments.lock import Lock
from crossload.environments.requirements import conda_pin, index_options, pin, read_requirements
from crossload.environments.versions import parse_version
from crossload.util.hashing import hash_value
from crossload.util.names import as_name

PYTHON = "python"
# These are asked of PyPI wherever they came from. Locking puts a conda build back, with its own.
_BUILDS = frameworks.CONDA_BUILDS
FROM_PYPI = ("numpy", *_BUILDS, *(name for build in _BUILDS.values() for name in build.brings))


@dataclass(frozen=True)
class ResolvedEnvironment:
    """An environment, and what it holds."""

    environment: Environment
    lock: Lock

    @property
    def versions(self) -> dict[str, Version]:
        """Only Python's minor release counts. conda-forge has few of its patches."""
        parsed = {name: parse_version(text or "") for name, text in self.lock.versions.items()}
        found = {n: v for n, v in parsed.items() if v and frameworks.supplies(n) == n}
        return found | {PYTHON: Version(f"{found[PYTHON].major}.{found[PYTHON].minor}")}

    def indexes_with(self, other: "ResolvedEnvironment") -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(index_options(self.environment) + index_options(other.environment))
        )

    def differences(self, other: "ResolvedEnvironment") -> list[str]:
        """One that only one side has came with another, and is left to that."""
        mine, theirs = self.versions, other.versions
        return [name for name in mine if theirs.get(name, mine[name]) != mine[name]]

    def runs_like(self, other: "ResolvedEnvironment") -> bool:
        one, another = self.environment, other.environment
        return (one.settings, own_variables(self)) == (another.settings, own_variables(other))

    def spelling(self, project: str) -> str:
        """The package's name as the matrix has it, such as xgboost-cpu."""
        own = self.environment
        names = [Requirement(line).name for line in own.packages]
        names += [] if own.family else [spec.split("=")[0].strip() for spec in own.conda]
        return next((name for name in names if frameworks.project(name) == project), project)


def trial(
    base: ResolvedEnvironment, other: ResolvedEnvironment, pins: Mapping[str, Version]
) -> Environment:
    """`base` with these versions. What has to move with them moves no further than `other`."""
    mine = base.versions
    theirs = other.versions
    own = base.environment
    python = str(pins.get(PYTHON, mine[PYTHON]))
    conda = [spec for spec in own.conda if conda_pin(spec)[0] not in FROM_PYPI]
    asked_of_conda = {conda_pin(spec)[0] for spec in conda} & mine.keys()
    # They bring what they depend on, numpy included.
    brought = set[str]()
    if asked_of_conda:
        builds = {build.name for build in _BUILDS.values()}
        brought = {package.name for package in base.lock.conda if package.python} - builds
    conda = [spec for spec in conda if conda_pin(spec)[0] not in pins]
    conda += [f"{name}={version}" for name, version in pins.items() if name in brought]

    local = {frameworks.project(p.name): p.path for p in base.lock.pypi if p.path}
    wanted = {
        name: line for resolved in (other, base) for name, line in list_requested(resolved).items()
    }
    roots = {n: line for n, line in wanted.items() if n in mine and n not in local}
    roots |= {n: f"{roots.get(n, n)}=={v}" for n, v in pins.items() if n != PYTHON}
    changing = [name for name in base.differences(other) if name not in (PYTHON, *pins)]
    label = "-".join(f"{name}-{version}" for name, version in list(pins.items())[-1:])
    made = Environment(
        name=as_name(label)[:80],
        trial_label=as_name(label)[:80],
        python=python,
        python_is_open=PYTHON not in pins,
        packages=tuple(line for name, line in roots.items() if name not in brought),
        conda=tuple(conda),
        paths=() if local.keys() & pins.keys() else own.paths,
        declared={n: pins.get(n, mine[n]) for n in (*own.declared, *roots) if n in mine},
        variables=own_variables(base),
        memory=own.memory,
        settings=own.settings,
        preferred={name: version.public for name, version in mine.items() if name != PYTHON},
        bounds=tuple("{}>={},<={}".format(n, *_public(mine[n], theirs[n])) for n in changing),
        index_options=base.indexes_with(other),
    )
    told = [base.lock.digest, other.lock.digest, made.packages, python, own.name]
    made = replace(made, name=f"{made.name}_{hash_value(told)[:6]}")
    return add_requirements_of_frameworks(made, base.lock.platform)


def as_published(record: PublishedArtifact, reader: Environment) -> Environment | None:
    """The writer of a published artifact, as nearly as its versions tell."""
    if not (version := parse_version(record.versions.get(record.package, ""))):
        return None
    label = as_name(f"{record.package}-{version}")
    release = frameworks.framework(record.package).release(str(version))
    others = [
        name for name in reader.declared if name in record.versions and name != record.package
    ]
    made = Environment(
        name=f"{label}_{record.digest[:6]}",
        trial_label=label,
        python=".".join(record.versions.get(PYTHON, release.python).split(".")[:2]),
        python_is_open=True,
        packages=(f"{record.package}=={version}", *others),
        declared={record.package: version},
        preferred={n: v for n, v in record.versions.items() if n != PYTHON and parse_version(v)},
    )
    return add_requirements_of_frameworks(made, platforms.current().name)


def _public(*versions: Version) -> list[str]:
    return [version.public for version in sorted(versions)]


def list_requested(resolved: ResolvedEnvironment) -> dict[str, str]:
    """The packages that it names, with their extras and without their versions."""
    own = resolved.environment
    named = [*map(Requirement, (*own.companions, *own.packages))]
    named += read_requirements(own.requirements).named if own.requirements else []
    found = {name: name for name in own.declared}
    for requirement in named:
        extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
        found[pin(requirement)[0]] = pin(requirement)[0] + extras
    from_conda = {package.name for package in resolved.lock.conda}
    return found | {name: name for name, build in _BUILDS.items() if build.name in from_conda}


def own_variables(resolved: ResolvedEnvironment) -> dict[str, str]:
    """Without those that the catalogue adds for some releases."""
    entries = frameworks.FRAMEWORKS.values()
    added = [row.get("variables", {}).items() for entry in entries for row in entry.releases]
    variables = resolved.environment.variables.items()
    return dict(item for item in variables if not any(item in items for items in added))
