"""Runs the search for the newest safe versions on a project's models, and says what it found."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from packaging.version import Version

from crossload.core.matrix import Environment
from crossload.core.results import Result
from crossload.core.steps import Cell
from crossload.core.verdicts import Verdict
from crossload.diagnosis.bench import Failure, NoSafeSet, Versions
from crossload.diagnosis.search import Search
from crossload.diagnosis.suspects import rank, signature
from crossload.diagnosis.trial_runner import TrialRunner, plan_between
from crossload.diagnosis.trials import ResolvedEnvironment
from crossload.diagnosis.upgrade_space import UpgradeSpace, only_importing, public_versions
from crossload.environments.pypi import UnsatisfiableError
from crossload.reports.text import headline
from crossload.util.errors import EnvError, UsageError
from crossload.util.printable import count_of, listing
from crossload.util.progress import Progress


@dataclass(frozen=True)
class Held:
    """A package that cannot be at its newest."""

    package: str
    first_bad: Version
    newest: Version
    # By the id of the matrix's own cell, at the lowest release in which each was seen to fail.
    broken: Mapping[str, Result]
    # Releases above the safe one that were not run.
    untried: Sequence[Version]
    # What to pin, for the safe set with this package at its newest.
    lifted: Versions

    @property
    def reader(self) -> str:
        return f"{self.package}-{self.newest}"


@dataclass(frozen=True)
class Upgrade:
    space: UpgradeSpace
    newest: Versions
    safe: Versions
    held: Sequence[Held]
    # By the id of the matrix's own cell: those at the safe set, and those that cannot be checked.
    matched: Mapping[str, Result]
    unchecked: Mapping[str, Result]
    # With the baseline.
    environments: int

    @property
    def is_verified(self) -> bool:
        """A case that the matrix itself skips is not waited for."""
        results = self.unchecked.values()
        return all(r.cell.case.skip and r.verdict is Verdict.SKIPPED for r in results)


def find_upgrade(runner: TrialRunner) -> Upgrade:
    writer, cells, unchecked = _find_baseline(runner.project.selected)
    space = UpgradeSpace(runner.project, ResolvedEnvironment(writer, runner.lock(writer)))
    with ExitStack() as stack:
        bench = _Bench(runner, space, cells, stack)
        unchecked |= bench.check_baseline()
        models = [model for model in cells if model not in unchecked]
        if not models:
            reasons = (f"\n  {m}: {r.verdict}: {headline(r.message)}" for m, r in unchecked.items())
            raise NoSafeSet(f"No model can be checked in {writer.name}:{''.join(reasons)}")
        search = Search(bench, space.baseline, models)
        safe = search.run()
        held = [_describe_hold(search, bench, package, safe) for package in sorted(search.holds)]
        matched = {model: bench.result(safe, model) for model in models}
        Progress().say("removing the environments that were built for trials")
        return Upgrade(space, bench.newest, safe, held, matched, unchecked, len(search.trials))


def _find_baseline(
    selected: Sequence[Cell],
) -> tuple[Environment, dict[str, Cell], dict[str, Result]]:
    """Give the one writer, a cell for each saved model, and the cases that are no such model."""
    plain = [c for c in selected if isinstance(c.writer, Environment) and not c.route]
    writers = list({cell.writer.name: cell.environments[0] for cell in plain}.values())
    if not writers:
        raise UsageError(
            "upgrade starts from the cases' writer, and no case saves a model in an environment.\n"
            "Give the cases `writers:`, with the environment that they work in today."
        )
    if len(writers) > 1:
        raise UsageError(
            f"upgrade starts from one writer, and these cases have {len(writers)}: "
            f"{listing([writer.name for writer in writers])}.\n"
            "Choose cases that share one with --case, or give them one `writers:`."
        )
    if writers[0].exists:
        raise UsageError(
            f"{writers[0].name} is an interpreter or an image, which upgrade cannot change.\n"
            "Give it `requirements:`, such as the output of `pip freeze`."
        )
    chosen = {cell.artifact_id: cell for cell in plain}
    chosen |= {cell.artifact_id: cell for cell in reversed(plain) if not cell.is_control}
    covered = {cell.case.name for cell in plain if not cell.case.routes}
    why = "upgrade runs no conversion, compile cache, golden output or published artifact"
    others = {c.case.name: c for c in selected if c.case.name not in covered}.values()
    cells = {cell.id: cell for cell in chosen.values() if cell.case.name in covered}
    return writers[0], cells, {cell.id: Result(cell, Verdict.SKIPPED, why) for cell in others}


def _describe_hold(search: Search, bench: "_Bench", package: str, safe: Versions) -> Held:
    line = search.holds[package].line
    trials = search.broken_by(package)
    results = [bench.result(trial.versions, model) for model, trial in trials.items()]
    broken = dict(zip(trials, bench.runner.with_causes(results), strict=True))
    others = {name: safe[name] for name in search.holds if name != package and name in safe}
    newest = line.releases[-1]
    lifted = bench.resolve({package: newest}, others) or bench.resolve({package: newest}, {})
    untried = sorted({*line.untried, *(v for v in line.stepped_over if v > line.newest_good)})
    return Held(package, line.first_bad, newest, broken, untried, lifted or {package: newest})


def _key(versions: Versions) -> frozenset[tuple[str, Version]]:
    return frozenset(versions.items())


class _Bench:
    """The search's view of the engine. A model is known by the id of its cell in the matrix.

    Trial environments stay until `stack` is closed, since the search comes back to them.
    """

    def __init__(
        self, runner: TrialRunner, space: UpgradeSpace, cells: Mapping[str, Cell], stack: ExitStack
    ) -> None:
        self.runner = runner
        self._space = space
        self._cells = cells
        self._stack = stack
        self._say = Progress().say
        self._loaded: dict[str, set[str]] = {model: set() for model in cells}
        self._resolved: dict[object, Versions | None] = {}
        self._environments: dict[object, Environment] = {}
        self._numbers: dict[object, int] = {_key(space.baseline): 1}
        self._results: dict[tuple[object, str], Result] = {}
        self.newest: Versions = {}
        # It is locked anew on every run. While it stays the same, so do all the other trials.
        top = space.environment({}, {}, {}, "newest")
        trials = runner.project.options.artifacts_folder / "trials"
        replace(runner.project.locks, folder=trials).path(top.name).unlink(missing_ok=True)
        self.newest = self._resolved[_key({}), _key({})] = self._lock(top)

    def check_baseline(self) -> dict[str, Result]:
        """Give the models that do not match before anything is upgraded."""
        writer = self._space.base.environment
        self._say(f"environment 1: {writer.name}, for {count_of(len(self._cells), 'model')}")
        # Trials have the working tree's model and code, which may not be the writer's.
        here = replace(writer, name=f"{writer.name}_here", variant_of=writer.lock_name, commit=None)
        cells = []
        for cell in self._cells.values():
            is_same = cell.case.served_in(writer) == cell.case.served_in(here)
            cells.append(plan_between(cell, writer, writer if is_same else here))
        results = self._run(self._space.baseline, list(self._cells), cells)
        return {
            model: result
            for model, result in results.items()
            if result.verdict is not Verdict.MATCH or result.control not in (None, Verdict.MATCH)
        }

    def result(self, versions: Versions, model: str) -> Result:
        return self._results[_key(versions), model]

    def resolve(self, pins: Versions, ceilings: Versions) -> Versions | None:
        key = _key(pins), _key(ceilings)
        if key not in self._resolved:
            named = sorted((pins or ceilings).items())
            label = "-".join(f"{name}-{version}" for name, version in named[:3])
            environment = self._space.environment(
                dict(sorted(pins.items())), dict(sorted(ceilings.items())), self.newest, label
            )
            try:
                self._resolved[key] = self._lock(environment)
            except EnvError as error:
                # An index that is out of reach says nothing of a release.
                if str(error).startswith("uv failed") and not isinstance(error, UnsatisfiableError):
                    raise
                self._resolved[key] = None
        return self._resolved[key]

    def releases(self, package: str) -> Sequence[Version]:
        if not (found := self._space.releases(package)):
            raise NoSafeSet(f"The index lists no release of {package}, or cannot be reached.")
        return found

    def loads(self, model: str) -> Collection[str]:
        return self._loaded[model]

    def run(self, versions: Versions, models: Sequence[str]) -> Mapping[str, Failure | None]:
        environment = self._environments[_key(versions)]
        if _key(versions) not in self._numbers:
            self._numbers[_key(versions)] = len(self._numbers) + 1
            self._stack.enter_context(self.runner.temporary_environment(environment))
        lower = [f"{n} {v}" for n, v in versions.items() if v != self.newest.get(n, v)]
        what = f"the newest but for {listing(lower)}" if lower else "the newest of everything"
        number = self._numbers[_key(versions)]
        self._say(f"environment {number}: {what}, for {count_of(len(models), 'model')}")
        reader = only_importing(environment, set().union(*map(self.loads, models)))
        writer = self._space.base.environment
        cells = [plan_between(self._cells[model], writer, reader) for model in models]
        results = self._run(versions, models, cells)
        return {model: self._as_failure(model, result) for model, result in results.items()}

    def _lock(self, environment: Environment) -> Versions:
        versions = public_versions(ResolvedEnvironment(environment, self.runner.lock(environment)))
        self._environments.setdefault(_key(versions), environment)
        return versions

    def _run(
        self, versions: Versions, models: Sequence[str], cells: Sequence[Cell]
    ) -> dict[str, Result]:
        results = {}
        for model, (result, loaded) in zip(models, self.runner.traced(cells), strict=True):
            results[model] = self._results[_key(versions), model] = result
            self._loaded[model] |= loaded
        failed = [r.cell.case.name for r in results.values() if r.verdict is not Verdict.MATCH]
        self._say(f"  no match: {listing(failed)}" if failed else "  all match")
        return results

    def _as_failure(self, model: str, result: Result) -> Failure | None:
        if result.verdict is Verdict.MATCH:
            return None
        declared = self._space.base.environment.declared
        names = sorted(self._loaded[model], key=lambda name: (name not in declared, name))
        return Failure(signature(result), rank(result, names), result.verdict.is_answer)
