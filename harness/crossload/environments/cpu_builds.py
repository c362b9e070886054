"""Puts a framework's CPU build in the place of PyPI's default one, and leaves CUDA out.

It comes after resolving, so every other package is the one that pip would have installed.
"""

import re
from collections.abc import Callable, Sequence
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

# They are linked against torch's own libraries, so they must come from the same builder.
_TORCH_EXTENSIONS = ("torchvision", "torchaudio")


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

    def apply(
        self, from_conda: tuple[CondaPackage, ...], from_pypi: tuple[PypiPackage, ...]
    ) -> tuple[tuple[CondaPackage, ...], tuple[PypiPackage, ...]]:
        swapped = from_pypi
        if (torch := _torch(from_pypi)) and self.index.platform.name.startswith("linux"):
            try:
                from_conda, swapped = self._torch_from_conda(torch, from_pypi)
            except EnvError:
                self.say(
                    f"conda-forge has no CPU build of torch {torch} that fits, so it is PyPI's "
                    "wheel, with several gigabytes of CUDA."
                )
                return from_conda, from_pypi
        swapped = tuple(map(self._cpu_distribution, swapped))
        if swapped != from_pypi:
            swapped = tuple(p for p in swapped if not frameworks.is_cuda_library(p.name))
        return from_conda, swapped

    def _cpu_distribution(self, package: PypiPackage) -> PypiPackage:
        name = frameworks.framework(package.name).cpu
        if name and name != package.name and not package.path:
            found = self.index.wheels([Requirement(f"{name}=={package.version}")], self.python)
            return found[0].package if found else package
        return package

    def _torch_from_conda(
        self, torch: Version, from_pypi: tuple[PypiPackage, ...]
    ) -> tuple[tuple[CondaPackage, ...], tuple[PypiPackage, ...]]:
        platform = self.index.platform
        if "torch" not in {pin(requirement)[0] for requirement in self.named}:
            # conda-forge skips some releases, and nobody asked for this one.
            built = map(Version, conda.versions("pytorch=*=cpu*", platform))
            if (nearest := max((v for v in built if v <= torch), default=torch)) != torch:
                with suppress(pypi.UnsatisfiableError):
                    from_pypi, torch = self.resolve([f"torch=={nearest}"]), nearest
        extensions = [p for p in from_pypi if p.name in _TORCH_EXTENSIONS]
        specs = [*self.conda_specs, *frameworks.framework("torch").release(str(torch)).conda]
        specs += [f"{package.name}={package.version}=cpu*" for package in extensions]
        rest = tuple(p for p in from_pypi if p.name != "torch" and p not in extensions)
        names = {package.name for package in rest}
        solved = conda.solve(self.python, specs, platform)
        return tuple(p for p in solved if canonicalize_name(p.name) not in names), rest


def _torch(packages: Sequence[PypiPackage]) -> Version | None:
    """Its version, if it is a default build from an index."""
    found = (Version(p.version) for p in packages if p.name == "torch" and p.version and not p.path)
    return next((version for version in found if not version.local), None)
