"""Says what each environment of a check got. The verdict holds for those versions."""

from collections.abc import Iterator, Mapping, Sequence

from crossload.catalogue.frameworks import FRAMEWORKS, project, supplies
from crossload.catalogue.interface import Provenance
from crossload.core.matrix import Environment
from crossload.environments.lock import Lock
from crossload.util.printable import listing

_MAX_NAMES = 20


def introduce(
    environments: Sequence[Environment], locks: Mapping[Environment, Lock], recorded: Provenance
) -> Iterator[str]:
    used = [environment for environment in environments if environment in locks]
    yield from (_describe(environment, locks[environment], recorded) for environment in used)
    for environment in used:
        if (baseline := environment.baseline) and baseline in locks:
            forced = _list_forced(environment, locks[baseline], locks[environment])
            said = listing(forced, _MAX_NAMES) if forced else "nothing else"
            yield f"{environment.name} is {baseline.name} with that change, which forces {said}."


def _describe(environment: Environment, lock: Lock, recorded: Provenance) -> str:
    first = environment.named[:3]
    # A lock is in the order of the alphabet, which says nothing.
    if len(environment.named) > 8:
        first = tuple(name for name in environment.named if name in FRAMEWORKS)[:3]
    telling = ["python", *first, *map(project, recorded.packages)]
    beside = [name for entry in FRAMEWORKS.values() for name in entry.shown_with]
    names = [n for n in dict.fromkeys([*telling[:8], *beside, "numpy"]) if lock.versions.get(n)]
    return f"{environment.name} has " + ", ".join(f"{n} {lock.versions[n]}" for n in names)


def _list_forced(environment: Environment, old: Lock, new: Lock) -> list[str]:
    asked = {*map(supplies, environment.named), *([] if environment.python_is_open else ["python"])}
    asked |= {supplies(package.name) for package in new.pypi if package.path}
    before, after = old.versions, new.versions
    others = (name for name in {*before, *after} - asked if supplies(name) == name)
    moved = [name for name in others if before.get(name) != after.get(name)]
    moved.sort(key=lambda name: (name != "python", name not in before or name not in after, name))
    forced = [f"{n} {before.get(n) or 'none'} -> {after.get(n) or 'none'}" for n in moved]
    libraries = {p.name for p in {*old.conda} ^ {*new.conda} if not p.python} - {"python"}
    return [*forced, *([f"system libraries ({len(libraries)})"] if libraries else [])]
