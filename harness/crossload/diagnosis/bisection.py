"""Finds the release that breaks a cell.

The likeliest package is searched first, with all else held at the good end. If anything else
differs across the boundary that this finds, one more trial shows whether the package is to blame.
If it is not, the other differences are halved until one is left, and that is searched in turn.
A trial that fails in another way is not this break. If one is left at the boundary, the release
that began that other failure is searched for too.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TypeVar

from packaging.version import Version

from crossload.catalogue import frameworks
from crossload.core.matrix import Environment
from crossload.core.results import Result
from crossload.core.steps import Cell
from crossload.core.verdicts import Verdict
from crossload.diagnosis.cell_runner import CellRunner
from crossload.diagnosis.suspects import loose_signature, rank, signature
from crossload.diagnosis.trials import PYTHON, ResolvedEnvironment, trial
from crossload.environments import platforms, releases
from crossload.environments.pypi import PYTHONS
from crossload.util.errors import CrossloadError, EnvError, UsageError

T = TypeVar("T")
# With fewer releases, at most one is left to try after the first halving.
_WORTH_A_SHORTCUT = 5


class NothingToSearch(CrossloadError):
    """The text says why."""


@dataclass(frozen=True)
class Tried:
    # The versions that it was given.
    pins: Mapping[str, Version]
    # None if it was stepped over.
    verdict: Verdict | None
    message: str = ""
    resolved: ResolvedEnvironment | None = None
    # It shows which package is to blame, and is no part of the search among releases.
    isolating: bool = False
    result: Result | None = None

    @property
    def signature(self) -> Hashable:
        return self.result and signature(self.result)


@dataclass(frozen=True)
class Boundary:
    package: str
    # As the matrix spells it.
    name: str
    good: Tried
    bad: Tried
    # Those between the two, any of which may be the first to fail.
    stepped_over: Sequence[Version] = ()
    # Packages that cannot be changed apart from it.
    companions: Sequence[str] = ()
    # Where `good` fails in another way: the boundary of that other break.
    earlier: "Boundary | None" = None

    @property
    def versions(self) -> tuple[Version, Version]:
        """The last good one and the first bad one."""
        return _resolved(self.good).versions[self.package], _resolved(self.bad).versions[
            self.package
        ]


@dataclass
class Bisection:
    runner: CellRunner
    # The cell's own result.
    failed: Result
    # Change the writer, and keep the reader.
    of_writer: bool = False
    exhaustive: bool = False
    tried: list[Tried] = field(default_factory=list)
    # The packages that the model loads.
    _loaded: set[str] = field(default_factory=set)
    # The break that is being searched for, and whether it must have its very size or words.
    _sought: Tried = field(init=False)
    _is_exact: bool = False

    def run(self) -> Boundary:
        good, bad = self._ends()
        return self._with_earlier(good, bad)

    def _with_earlier(self, good: Tried, bad: Tried) -> Boundary:
        self._sought, self._is_exact = bad, False
        boundary = self._find(good, bad)
        if self._is_another_break(boundary, bad):
            self._is_exact = True
            boundary = self._find(good, bad)
        if boundary.good.verdict is Verdict.MATCH:
            return boundary
        try:
            return replace(boundary, earlier=self._with_earlier(good, boundary.good))
        except NothingToSearch:
            return boundary

    def _is_another_break(self, boundary: Boundary, end: Tried) -> bool:
        """A break can vary with its package's release, so that alone is put at the end's."""
        if boundary.bad.signature == end.signature:
            return False
        found, last = _resolved(boundary.bad), _resolved(end)
        if not self._loaded.intersection(found.differences(last)) - {boundary.package}:
            return False
        alone = boundary.bad
        if boundary.package in found.differences(last):
            pins = {boundary.package: last.versions[boundary.package]}
            alone = self._try(found, last, pins, isolating=True)
        return alone.verdict is not None and alone.signature != end.signature

    def _find(self, good: Tried, bad: Tried) -> Boundary:
        boundary = None
        searched = set[str]()
        while True:
            suspects = [name for name in self._suspects(good, bad) if name not in searched]
            if not suspects:
                raise NothingToSearch(_no_package(good, bad))
            if boundary:
                good, bad, suspects = self._narrow(good, bad, suspects)
            boundary = self._search(suspects[0], good, bad)
            searched.add(boundary.package)
            good, bad = boundary.good, boundary.bad
            if boundary.package not in _resolved(good).differences(_resolved(bad)):
                continue
            others = [
                n for n in _resolved(good).differences(_resolved(bad)) if n != boundary.package
            ]
            if not others and _resolved(good).runs_like(_resolved(bad)):
                return boundary
            back = {boundary.package: _resolved(good).versions[boundary.package]}
            undone = self._try(_resolved(bad), _resolved(good), back, isolating=True)
            if undone.verdict and not self._fails(undone):
                moved = _resolved(undone).differences(_resolved(bad))
                return replace(boundary, companions=[name for name in others if name in moved])
            if not undone.verdict:
                return replace(boundary, companions=others)
            bad = undone

    def _ends(self) -> tuple[Tried, Tried]:
        runner = self.runner
        cell = self.runner.cell
        failed = self.failed
        if not failed.verdict.is_failure:
            raise NothingToSearch(
                f"its verdict is {failed.verdict}, so there is nothing to search."
            )
        if self.of_writer and (cell.case.model or not isinstance(cell.writer, Environment)):
            raise UsageError(
                f"{cell.case.name} is a file that you have, so no writer can change it."
            )
        if failed.control not in (None, Verdict.MATCH) and not self.of_writer:
            raise NothingToSearch(
                f"the control failed ({failed.control}): the model never worked, even in "
                f"{cell.writer.name}, so there is nothing to search."
            )
        start = cell.reader if self.of_writer else runner.where_it_works()
        if start is None or (own := runner.result(self._cell(start))).verdict is not Verdict.MATCH:
            where = f"even if {start.name} writes and reads it" if start else "in any reader"
            raise NothingToSearch(
                f"the model does not work {where}, so there is nothing to search. "
                "Add an environment in which it does."
            )
        end = self._failing_side()
        if cell.case.served_in(start) != cell.case.served_in(end):
            self._require_the_same_files_to_work(start, end)
        good, bad = (
            ResolvedEnvironment(environment, runner.lock(environment))
            for environment in (start, end)
        )
        for _, loaded in runner.traced([self._cell(start), cell]):
            self._loaded |= loaded
        return (
            Tried({}, own.verdict, "", good, result=own),
            Tried({}, failed.verdict, failed.message, bad, result=failed),
        )

    def _require_the_same_files_to_work(self, start: Environment, end: Environment) -> None:
        """With `ref`, the model or the code can differ too. Trials have the bad end's."""
        crossed = replace(
            start, name=f"{start.name}_as_{end.name}", variant_of=start.lock_name, commit=end.commit
        )
        if self.runner.result(self._cell(crossed)).verdict is not Verdict.MATCH:
            raise NothingToSearch(
                f"no release is to blame: the model and code of {end.name} fail with the packages "
                f"of {start.name} too."
            )

    def _suspects(self, good: Tried, bad: Tried) -> list[str]:
        """The likeliest first. Those that the model never loads come last."""
        assert self._sought.result
        declared = [*_resolved(bad).environment.declared, *_resolved(good).environment.declared]
        names = sorted(
            _resolved(good).differences(_resolved(bad)),
            key=lambda n: (declared.index(n) if n in declared else len(declared), n != PYTHON),
        )
        ranked = rank(self._sought.result, names)
        return sorted(ranked, key=lambda name: name not in (*self._loaded, PYTHON))

    def _narrow(self, good: Tried, bad: Tried, names: list[str]) -> tuple[Tried, Tried, list[str]]:
        """Which of these turns the good end bad, as they take the bad end's versions in order."""
        base, other = _resolved(good), _resolved(bad)

        def attempt(count: int) -> Tried:
            pins = {name: other.versions[name] for name in names[:count]}
            return self._try(base, other, pins, isolating=True)

        good, bad = self._halve(good, list(range(1, len(names))), bad, attempt)
        left = [name for name in names if name in _resolved(good).differences(_resolved(bad))]
        return good, bad, left or names

    def _search(self, package: str, good: Tried, bad: Tried) -> Boundary:
        base, other = _resolved(good), _resolved(bad)
        between = _releases(package, base, other, self.runner.project.locks.root)
        yanked = [version for version, is_yanked in between.items() if is_yanked]
        passed_over = (Tried({package: version}, None, "it is yanked") for version in yanked)
        self.tried += [one for one in passed_over if one not in self.tried]
        candidates = [version for version in between if version not in yanked]

        @cache
        def attempt(version: Version) -> Tried:
            return self._try(base, other, {package: version})

        def passes(version: Version) -> bool:
            tried = attempt(version)
            return tried.verdict is not None and not self._fails(tried)

        # The package is a mere guess until a release of it fails. One trial can save the search.
        rivals = self._loaded.intersection(base.differences(other)) - {package}
        is_long = len(candidates) >= _WORTH_A_SHORTCUT and not self.exhaustive
        if rivals and is_long and passes(candidates[len(candidates) // 2]):
            alone = self._try(base, other, {package: other.versions[package]}, isolating=True)
            if self._fails(alone):
                bad = alone
            elif alone.verdict:
                return Boundary(package, other.spelling(package), alone, bad)
        if self.exhaustive:
            every = [good, *(t for t in map(attempt, candidates) if t.verdict), bad]
            first = next(index for index, one in enumerate(every) if self._fails(one))
            good = every[first - 1]
            bad = every[first]
        else:
            good, bad = self._halve(good, candidates, bad, attempt)
        low, high = sorted(_resolved(end).versions[package] for end in (good, bad))
        over = [version for version in between if low < version < high]
        return Boundary(package, other.spelling(package), good, bad, over)

    def _halve(
        self, good: Tried, between: list[T], bad: Tried, attempt: Callable[[T], Tried]
    ) -> tuple[Tried, Tried]:
        while between:
            middle = len(between) // 2
            tried = attempt(between[middle])
            if tried.verdict is None:
                between = between[:middle] + between[middle + 1 :]
            elif self._fails(tried):
                bad = tried
                between = between[:middle]
            else:
                good = tried
                between = between[middle + 1 :]
        return good, bad

    def _try(
        self,
        base: ResolvedEnvironment,
        other: ResolvedEnvironment,
        pins: Mapping[str, Version],
        isolating: bool = False,
    ) -> Tried:
        environment = replace(trial(base, other, pins), commit=self._failing_side().commit)
        for known in self.tried:
            if known.resolved and known.resolved.environment.name == environment.name:
                return known
        try:
            with self.runner.temporary_environment(environment):
                result = self.runner.result(self._cell(environment))
            resolved = ResolvedEnvironment(environment, self.runner.lock(environment))
            verdict = result.verdict if result.verdict.is_answer else None
            tried = Tried(pins, verdict, result.message, resolved, isolating, result)
        except EnvError as error:
            tried = Tried(pins, None, f"it cannot be installed: {error}", None, isolating)
        if tried not in self.tried:
            self.tried.append(tried)
        return tried

    def _failing_side(self) -> Environment:
        sides = self.runner.cell.environments
        return sides[0] if self.of_writer else sides[-1]

    def _cell(self, environment: Environment) -> Cell:
        cell = self.runner.cell
        if self.of_writer:
            return self.runner.between(environment, cell.reader)
        return self.runner.between(cell.writer, environment)

    def _fails(self, tried: Tried) -> bool:
        if not (tried.verdict and tried.result and self._sought.result):
            return False
        sign = signature if self._is_exact else loose_signature
        return sign(tried.result) == sign(self._sought.result)


def _resolved(tried: Tried) -> ResolvedEnvironment:
    assert tried.resolved
    return tried.resolved


def _no_package(good: Tried, bad: Tried) -> str:
    one, other = _resolved(good), _resolved(bad)
    if not one.runs_like(other):
        return "no release is to blame, but the environments' devices, settings or variables."
    if alone := sorted(one.versions.keys() ^ other.versions.keys()):
        return f"no release is to blame. Only one side has: {', '.join(alone)}."
    return "no release is to blame: the two sides have the same versions, in other builds."


def _releases(
    package: str, base: ResolvedEnvironment, other: ResolvedEnvironment, root: Path
) -> dict[Version, bool]:
    """The final releases between the two, from `base` on, each with whether it is yanked."""
    start, end = base.versions[package], other.versions[package]
    entry = frameworks.framework(package)
    if package == PYTHON:
        found = dict.fromkeys(map(Version, PYTHONS), False)
    elif not base.environment.needs_gpu and (
        built := releases.on_conda(entry, platforms.current())
    ):
        found = dict.fromkeys(built, False)
    else:
        found = releases.on_pypi(package, base.indexes_with(other), root)
    if not found:
        raise NothingToSearch(f"the index lists no release of {package}, or cannot be reached.")
    low, high = sorted(Version(version.public) for version in (start, end))
    inside = (version for version in found if low < version < high and not version.is_prerelease)
    return {version: found[version] for version in sorted(inside, reverse=end < start)}
