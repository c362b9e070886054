"""The platforms that can be locked for, under conda's names."""

import platform
from collections.abc import Mapping
from dataclasses import dataclass

from crossload.util.errors import UsageError


@dataclass(frozen=True)
class Platform:
    name: str
    # uv's name for it.
    triple: str
    # What a lock may assume of the machine. Fixed, so that it does not depend on who made it.
    system: Mapping[str, str]
    # The minor release of conda-forge's oldest Python there that a worker runs on.
    oldest_python: int = 6

    @property
    def uv_variables(self) -> dict[str, str]:
        """uv's name for macOS has no release in it, and by itself stands for 13."""
        return {"MACOSX_DEPLOYMENT_TARGET": self.system["__osx"]} if "__osx" in self.system else {}


_LINUX = {"__unix": "0", "__linux": "4.18", "__glibc": "2.28"}
# Current torch and ONNX Runtime have no wheel for an earlier one.
_MACOS = {"__unix": "0", "__osx": "14.0"}
_PLATFORMS = {
    ("Linux", "x86_64"): Platform("linux-64", "x86_64-manylinux_2_28", _LINUX),
    ("Linux", "aarch64"): Platform("linux-aarch64", "aarch64-manylinux_2_28", _LINUX),
    ("Darwin", "x86_64"): Platform("osx-64", "x86_64-apple-darwin", _MACOS),
    ("Darwin", "arm64"): Platform("osx-arm64", "aarch64-apple-darwin", _MACOS, oldest_python=8),
}


def named(name: str) -> Platform:
    found = {platform.name: platform for platform in _PLATFORMS.values()}
    if name not in found:
        raise UsageError(f"There is no platform {name}. Choose from: {', '.join(found)}.")
    return found[name]


def marker_variables(name: str, python: str) -> dict[str, str]:
    """What a requirement's marker is evaluated against, there and in that release of Python."""
    system, machine = next(key for key, known in _PLATFORMS.items() if known.name == name)
    return {
        "sys_platform": system.lower(),
        "platform_system": system,
        "platform_machine": machine,
        "python_version": ".".join(python.split(".")[:2]),
        "python_full_version": python,
        "implementation_version": python,
    }


def current() -> Platform:
    system, machine = platform.system(), platform.machine()
    if (system, machine) not in _PLATFORMS:
        raise UsageError(f"crossload does not run on {system} {machine}. On Windows, use WSL 2.")
    return _PLATFORMS[system, machine]
