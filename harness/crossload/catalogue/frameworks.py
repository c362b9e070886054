"""Reads each catalogue.toml, which says what a framework's releases need."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from importlib.resources import files
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from crossload.catalogue.registry import plugins
from crossload.util.errors import PluginError

DEFAULT_PYTHON = "3.11"
_GPU_SUFFIX = re.compile(r"-(gpu|cu\d+(mkl)?)$")
_CUDA_LIBRARY = re.compile(r"nvidia-(cu\w+|nccl|nvjitlink|nvtx|nvshmem)(-.+)?|cuda-.+|triton")


@dataclass(frozen=True)
class Release:
    python: str
    packages: tuple[str, ...]
    conda: tuple[str, ...]
    variables: Mapping[str, str]
    # Python packages that it imports, and does not declare.
    undeclared: tuple[str, ...]

    @property
    def limits(self) -> list[str]:
        """The pins without which it does not run."""
        return [pin for pin in (*self.packages, *self.conda) if "<" in pin]

    @property
    def libraries(self) -> list[str]:
        """The system libraries that it needs, and the compiler."""
        return [pin for pin in self.conda if pin.startswith(("lib", "gxx"))]


@dataclass(frozen=True)
class CudaBuild:
    """What takes the place of a release on a GPU. The first package is the framework."""

    packages: tuple[str, ...]
    conda: tuple[str, ...]


@dataclass(frozen=True)
class CondaBuild:
    """conda-forge's CPU build, which takes the place of a wheel that brings CUDA."""

    name: str
    extensions: Sequence[str] = ()
    brings: Sequence[str] = ()
    selectors: Sequence[str] = ()
    newest_under: Sequence[str] = ()


@dataclass(frozen=True)
class Framework:
    name: str
    releases: Sequence[Mapping[str, Any]]
    aliases: Sequence[str] = ()
    modules: Sequence[str] = ()
    platforms: Sequence[str] = ()
    packages: Sequence[str] = ()
    conda: Sequence[str] = ()
    undeclared: Sequence[str] = ()
    cpu: str | None = None
    seen: str | None = None
    seen_on: date | None = None
    cuda: Sequence[Mapping[str, Any]] = ()
    compiler: Sequence[str] = ()
    conda_build: Mapping[str, Any] | None = None
    shown_with: Sequence[str] = ()

    def cuda_build(self, version: Version) -> CudaBuild | None:
        for row in self.cuda:
            if version.base_version in SpecifierSet(row["versions"]):
                names = {"version": version.public, "base": version.base_version}
                packages = tuple(pin.format(**names) for pin in row["packages"])
                return CudaBuild(packages, tuple(row.get("conda", ())))
        return None

    def release(self, version: str) -> Release:
        final = Version(version).base_version
        row = next(row for row in self.releases if final in SpecifierSet(row["versions"]))

        def pins(common: Sequence[str], key: str) -> tuple[str, ...]:
            return tuple(pin.format(version=version) for pin in (*common, *row.get(key, ())))

        packages, conda = pins(self.packages, "packages"), pins(self.conda, "conda")
        undeclared = pins(self.undeclared, "undeclared")
        return Release(row["python"], packages, conda, row.get("variables", {}), undeclared)


def read_catalogue(package: str) -> tuple[dict[str, Framework], dict[str, Sequence[str]]]:
    """Read a package's frameworks, and the modules of those that it has no entry for."""
    file = files(package).joinpath("catalogue.toml")
    try:
        data = tomllib.loads(file.read_text("utf-8")) if file.is_file() else {}
        entries = {name: Framework(name, **row) for name, row in data.get("frameworks", {}).items()}
    except (TypeError, ValueError) as error:
        raise PluginError(f"The catalogue.toml of {package} cannot be read: {error}") from error
    return entries, data.get("modules", {})


def _read_all() -> tuple[dict[str, Framework], dict[str, Sequence[str]]]:
    found: dict[str, Framework] = {}
    modules: dict[str, Sequence[str]] = {}
    for package in (*(plugin.package for plugin in plugins().values()), __package__):
        entries, others = read_catalogue(package)
        if shared := entries.keys() & found.keys():
            raise PluginError(f"{package} and another plugin both have an entry for {min(shared)}.")
        found |= entries
        modules |= {name: entry.modules for name, entry in entries.items()} | others
    return found, modules


# MODULES has what a worker imports of each package before it forks.
FRAMEWORKS, MODULES = _read_all()
CONDA_BUILDS = {n: CondaBuild(**e.conda_build) for n, e in FRAMEWORKS.items() if e.conda_build}
_ALIASES = {alias: entry.name for entry in FRAMEWORKS.values() for alias in entry.aliases}


def is_cuda_library(distribution: str) -> bool:
    """`pip freeze` lists these beside torch, whether or not anyone has a GPU."""
    return bool(_CUDA_LIBRARY.fullmatch(canonicalize_name(distribution)))


def project(distribution: str) -> str:
    """The one name for a package, whatever it is distributed as: `pytorch` gives `torch`."""
    name = canonicalize_name(distribution)
    return _ALIASES.get(name, name)


def supplies(distribution: str) -> str:
    """Like `project`, but a GPU build counts as its framework: `mxnet-cu117` gives `mxnet`."""
    name = project(distribution)
    plain = _GPU_SUFFIX.sub("", name)
    return plain if plain in FRAMEWORKS else name


def framework(name: str) -> Framework:
    """A catalogue entry, or for any other name that of a plain package from PyPI."""
    return FRAMEWORKS.get(project(name)) or Framework(
        project(name),
        releases=[{"versions": "", "python": DEFAULT_PYTHON}],
        packages=[name + "=={version}"],
    )


def has_seen(name: str, version: Version | None) -> bool:
    """Whether the catalogue's pins are known to be enough for this release."""
    seen = framework(name).seen
    return bool(seen and version and version.base_version in SpecifierSet(seen))
