"""Resolves PyPI packages so that as few as possible leave their versions, and by little."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from packaging.version import Version

from crossload.environments.lock import PypiPackage
from crossload.environments.pypi import Index, UnsatisfiableError

_Packages = tuple[PypiPackage, ...]
_LOWEST = "--resolution=lowest-direct"


@dataclass(frozen=True)
class Nearest:
    index: Index
    python: str
    # What conda supplies.
    provided: Mapping[str, str]
    # The versions to stay at. If only some can, the earlier ones do.
    held: Mapping[str, str]
    # Those that cannot, as they have no wheel for this Python.
    unfit: Collection[str] = ()

    def resolve(
        self, lines: Sequence[str], limits: Sequence[str], spare: Sequence[str]
    ) -> _Packages:
        """The `spare` packages are not asked for, and stay as long as they fit."""
        if not self.unfit:
            with suppress(UnsatisfiableError):
                return self._exactly([*lines, *spare], [*limits, *self._pins(self.held)])
        found = self._with_fewest_moves(lines, limits)
        found = self._with_shortest_moves(lines, limits, found)
        return self._with_spare(lines, found, spare)

    def _with_fewest_moves(self, lines: Sequence[str], limits: Sequence[str]) -> _Packages:
        """uv gives up a preferred version more readily than it must."""
        preferred = {name: v for name, v in self.held.items() if name not in self.unfit}
        index = replace(self.index, preferred=preferred, flags=_only_wheels(self.unfit))
        found = index.resolve(lines, self.python, self.provided, limits, None)
        for name in preferred:
            if name in (moved := self._find_moved(found)):
                pins = self._pins(
                    other for other in preferred if other == name or other not in moved
                )
                with suppress(UnsatisfiableError):
                    found = index.resolve(lines, self.python, self.provided, [*limits, *pins], None)
        return found

    def _with_shortest_moves(
        self, lines: Sequence[str], limits: Sequence[str], found: _Packages
    ) -> _Packages:
        """uv takes a package to its newest. The last patch of the first minor that fits will do."""
        moved = self._find_moved(found)
        raised = [name for name in moved if moved[name] > Version(self.held[name])]
        if not raised:
            return found
        staying = _as_pins(p for p in found if p.name in self.held and p.name not in raised)
        # An earlier release may need what the newest does without.
        present = {package.name for package in found}
        absent = self._pins(n for n in self.held if n not in present and n not in self.unfit)
        floors = [f"{name}>={Version(self.held[name]).public}" for name in raised]
        flags = _only_wheels(raised)
        for fixed in ([*limits, *staying, *absent], [*limits, *staying]):
            with suppress(UnsatisfiableError):
                lowest = self._exactly([*lines, *floors], fixed, _LOWEST, *flags)
                least = ((p.name, Version(str(p.version))) for p in lowest if p.name in raised)
                minors = [self._as_last_patch(name, version) for name, version in least]
                return self._exactly(lines, [*fixed, *minors], *flags)
        return found

    def _with_spare(
        self, lines: Sequence[str], found: _Packages, spare: Sequence[str]
    ) -> _Packages:
        present = {package.name for package in found}
        missing = self._pins(n for n in spare if n not in present and n not in self.unfit)
        if not missing:
            return found
        settled = _as_pins(found)
        with suppress(UnsatisfiableError):
            return self._exactly([*lines, *missing], settled)
        kept = list[str]()
        others = self._pins(n for n in self.held if n not in present and n not in self.unfit)
        for line in missing:
            with suppress(UnsatisfiableError):
                found = self._exactly([*lines, *kept, line], [*settled, *others])
                kept.append(line)
        return found

    def _exactly(self, lines: Sequence[str], constraints: Sequence[str], *flags: str) -> _Packages:
        index = replace(self.index, flags=flags)
        return index.resolve(lines, self.python, self.provided, constraints, None)

    def _as_last_patch(self, name: str, least: Version) -> str:
        if least == Version(self.held[name]):
            return f"{name}=={least}"
        return f"{name}>={least.public},=={least.major}.{least.minor}.*"

    def _pins(self, names: Iterable[str]) -> list[str]:
        return [f"{name}=={self.held[name]}" for name in names]

    def _find_moved(self, found: _Packages) -> dict[str, Version]:
        versions = {p.name: Version(p.version) for p in found if p.name in self.held and p.version}
        return {name: v for name, v in versions.items() if v != Version(self.held[name])}


def _as_pins(packages: Iterable[PypiPackage]) -> list[str]:
    return [f"{package.name}=={package.version}" for package in packages if not package.path]


def _only_wheels(names: Iterable[str]) -> list[str]:
    return [f"--only-binary={name}" for name in names]
