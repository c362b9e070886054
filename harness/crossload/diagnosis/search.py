"""Finds the newest set of versions at which every model passes. It knows nothing of the engine.

Each round runs every model at the newest versions that are still allowed. Each failure is blamed
on a package, by putting suspects back to the baseline until that failure goes. The blamed packages'
releases are then halved side by side, in shared trials, and each is held at its newest good one. A
failure that another had hidden shows in the next round. What is left of the budget goes on looking
above each boundary for a release that is good again. The answer is always a set that was run whole.
"""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from packaging.version import Version

from crossload.diagnosis.release_line import ReleaseLine
from crossload.util.errors import CrossloadError

Versions = Mapping[str, Version]
# Environments, with the baseline. Only the look above a boundary stops for it.
BUDGET = 12
# How many suspects are put back one at a time, before the rest are halved.
_GUESSES = 3


@dataclass(frozen=True)
class Failure:
    # Equal for two failures that are the same break.
    signature: Hashable
    # The packages that the model loads, the likeliest to blame first.
    suspects: Sequence[str]
    # False if the model could not be tried at all.
    is_answer: bool = True


class Bench(Protocol):
    """Where sets of versions are resolved and run."""

    def resolve(self, pins: Versions, ceilings: Versions) -> Versions | None:
        """Give the newest set with these pins and under these ceilings, if there is one."""

    def releases(self, package: str) -> Sequence[Version]: ...

    def loads(self, model: str) -> Collection[str]: ...

    def run(self, versions: Versions, models: Sequence[str]) -> Mapping[str, Failure | None]: ...


class NoSafeSet(CrossloadError):
    """The text says why."""


@dataclass
class Trial:
    versions: Versions
    results: dict[str, Failure | None] = field(default_factory=dict)


@dataclass
class Witness:
    """A model that a package breaks."""

    # The ways in which it does.
    signatures: set[Hashable]
    # It passed once the package was put back. If not, it went on to fail in another way.
    is_proven: bool


@dataclass
class Hold:
    package: str
    line: ReleaseLine
    witnesses: dict[str, Witness] = field(default_factory=dict)
    # Other packages that have to be put back too, for its break to go.
    background: Versions = field(default_factory=dict)
    # Another package's releases have confused its trials, so it shares none.
    is_alone: bool = False


class Search:
    def __init__(
        self, bench: Bench, baseline: Versions, models: Sequence[str], budget: int = BUDGET
    ) -> None:
        self._bench = bench
        self._baseline = baseline
        self._models = models
        self._budget = budget
        self._doubted = set[str]()
        self.trials = [Trial(baseline, dict.fromkeys(models))]
        self.holds: dict[str, Hold] = {}

    @property
    def ceilings(self) -> dict[str, Version]:
        return {name: hold.line.newest_good for name, hold in self.holds.items()}

    def run(self) -> Versions:
        while True:
            top = self._newest_under(self.ceilings)
            results = self._run(top, self._models).results
            if failures := {m: failure for m in self._models if (failure := results[m])}:
                self._blame_all(top, failures)
            elif not (self._release_a_hold() or self._sweep()):
                return top
            while self._step(ReleaseLine.next_to_narrow, is_sweep=False):
                pass

    def broken_by(self, package: str) -> dict[str, Trial]:
        """Give each model that a held package breaks, with the lowest trial that shows it."""
        hold = self.holds[package]
        found: dict[str, Trial] = {}
        above = [t for t in self.trials if t.versions.get(package) in hold.line.bad]
        above = [t for t in above if t.versions[package] > hold.line.newest_good]
        for trial in sorted(above, key=lambda one: one.versions[package]):
            for model, failure in trial.results.items():
                witness = hold.witnesses.get(model)
                if failure and (
                    failure.signature in witness.signatures
                    if witness
                    else self._held_in_doubt(model, trial) == [package]
                ):
                    found.setdefault(model, trial)
        return {model: found[model] for model in self._models if model in found}

    def _held_in_doubt(self, model: str, trial: Trial) -> list[str]:
        loaded = (name for name in self.holds if name in self._bench.loads(model))
        return [n for n in loaded if not self._has_passed(model, n, trial.versions.get(n))]

    def _has_passed(self, model: str, package: str, version: Version | None) -> bool:
        tried = (t for t in self.trials if model in t.results and not t.results[model])
        return any(trial.versions.get(package) == version for trial in tried)

    def _newest_under(self, ceilings: Versions) -> Versions:
        found = self._bench.resolve(ceilings, {}) or self._bench.resolve({}, ceilings)
        if found is None:
            raise NoSafeSet("No set of versions resolves, not even the baseline's.")
        return found

    def _run(self, versions: Versions, models: Sequence[str]) -> Trial:
        trial = next((one for one in self.trials if one.versions == versions), None)
        if trial is None:
            self.trials.append(trial := Trial(versions))
        if missing := [model for model in models if model not in trial.results]:
            trial.results |= self._bench.run(versions, missing)
        return trial

    def _blame_all(self, top: Versions, failures: Mapping[str, Failure]) -> None:
        ceilings = self.ceilings
        blame = _Blame(self._bench, self._baseline, top, ceilings, failures, self.trials, self._run)
        blamed: dict[str, list[tuple[str, _Culprit]]] = {}
        for model, culprit in blame.find_all().items():
            blamed.setdefault(culprit.package, []).append((model, culprit))
        for package, found in blamed.items():
            if package not in self.holds:
                ends = {self._baseline[package], top[package]}
                between = (v for v in self._bench.releases(package) if min(ends) < v < max(ends))
                self.holds[package] = Hold(package, ReleaseLine(sorted({*ends, *between})))
            hold = self.holds[package]
            if ceilings.get(package, top[package]) != top[package]:
                hold.line.stepped_over.add(ceilings[package])
            hold.line.bad.add(top[package])
            lowest = min(culprit.good for _, culprit in found)
            hold.line.good = {self._baseline[package], lowest} - hold.line.bad
            hold.line.good = hold.line.good or {self._baseline[package]}
            hold.background = {n: v for _, one in found for n, v in one.background.items()}
            for model, culprit in found:
                known = hold.witnesses[model].signatures if model in hold.witnesses else set()
                signatures = {*known, failures[model].signature}
                hold.witnesses[model] = Witness(signatures, culprit.is_proven)

    def _step(self, choose: Callable[[ReleaseLine], Version | None], is_sweep: bool) -> bool:
        """Try the next release of as many held packages as can share one environment."""
        chosen: dict[str, Version] = {}
        versions: Versions | None = None
        for name, hold in self.holds.items():
            if chosen and any(self.holds[other].is_alone for other in (*chosen, name)):
                continue
            if (version := choose(hold.line)) is None:
                continue
            if shared := self._resolve_step({**chosen, name: version}):
                chosen[name] = version
                versions = shared
            elif not chosen:
                hold.line.stepped_over.add(version)
                return True
        if versions is None:
            return False
        models = dict.fromkeys(model for name in chosen for model in self.holds[name].witnesses)
        trial = self._run(versions, list(models))
        for name in chosen:
            self._record(self.holds[name], trial, chosen.keys() - {name}, is_sweep)
        return True

    def _resolve_step(self, chosen: Versions) -> Versions | None:
        """The other held packages stay at their newest good releases, if they can."""
        behind = {n: v for name in chosen for n, v in self.holds[name].background.items()}
        if behind.keys() & chosen.keys() and len(chosen) > 1:
            return None
        others = {n: v for n, v in {**self.ceilings, **behind}.items() if n not in chosen}
        resolve = self._bench.resolve
        return resolve({**others, **chosen}, {}) or resolve(chosen, others)

    def _record(self, hold: Hold, trial: Trial, others: set[str], is_sweep: bool) -> None:
        version = trial.versions[hold.package]
        failed = {model: f for model in hold.witnesses if (f := trial.results[model])}
        if any(f.signature in hold.witnesses[model].signatures for model, f in failed.items()):
            hold.line.bad.add(version)
            return
        # A model that failed in another way without this package may well go on doing so.
        news = {m: f for m, f in failed.items() if is_sweep or hold.witnesses[m].is_proven}
        if not news and all(failure.is_answer for failure in failed.values()):
            hold.line.good.add(version)
        elif any(others.intersection(failure.suspects) for failure in failed.values()):
            hold.is_alone = True
        elif answers := {model: f for model, f in news.items() if f.is_answer}:
            hold.line.bad.add(version)
            for model, failure in answers.items():
                hold.witnesses[model].signatures.add(failure.signature)
        else:
            hold.line.stepped_over.add(version)

    def _release_a_hold(self) -> bool:
        """Let go of a package whose blame is in doubt, if the other holds are enough."""
        for name, hold in self.holds.items():
            newest = hold.line.releases[-1]
            is_sure = any(
                witness.is_proven and not self._has_passed(model, name, newest)
                for model, witness in hold.witnesses.items()
            )
            if is_sure or name in self._doubted or len(self.holds) == 1:
                continue
            self._doubted.add(name)
            without = self._newest_under({n: v for n, v in self.ceilings.items() if n != name})
            results = self._run(without, list(hold.witnesses)).results
            if not any(results[model] for model in hold.witnesses):
                del self.holds[name]
                return True
        return False

    def _sweep(self) -> bool:
        """Say whether a later release was found to be good again."""
        before = self.ceilings
        while len(self.trials) < self._budget and self._step(ReleaseLine.next_to_sweep, True):
            if self.ceilings != before:
                return True
        return False


@dataclass(frozen=True)
class _Culprit:
    package: str
    # A release at which the failure is gone.
    good: Version
    is_proven: bool
    background: Versions


@dataclass
class _Blame:
    """Finds, for each model that fails at `top`, a package without whose upgrade it does not."""

    bench: Bench
    baseline: Versions
    top: Versions
    ceilings: Versions
    failures: Mapping[str, Failure]
    trials: Sequence[Trial]
    run: Callable[[Versions, Sequence[str]], Trial]
    found: dict[str, _Culprit] = field(default_factory=dict)

    def find_all(self) -> dict[str, _Culprit]:
        self._try_first_guesses_together()
        for model in self.failures:
            self.found[model] = self._find(model)
        return self.found

    def _try_first_guesses_together(self) -> None:
        """Models that do not load each other's first suspects can share one trial."""
        guesses: dict[str, Sequence[str]] = {}
        for suspects in filter(None, map(self._suspects, self.failures)):
            if not any(name in suspects or suspects[0] in its for name, its in guesses.items()):
                guesses[suspects[0]] = suspects
        if len(guesses) > 1 and (versions := self._resolve(self._at_baseline(guesses))):
            self.run(versions, list(self.failures))

    def _find(self, model: str) -> _Culprit:
        suspects = self._suspects(model)
        # Those that broke another model have been tried already, and so cost nothing.
        blamed = [culprit.package for culprit in self.found.values()]
        known = [name for name in suspects if name in blamed]
        guesses = [name for name in suspects if name not in blamed][:_GUESSES]
        for name in sorted([*known, *guesses], key=lambda n: (n != suspects[0], n not in known)):
            if trial := self._without(model, self._at_baseline([name])):
                return self._among_companions(model, name, trial, {})
        tried = [*known, *guesses]
        return self._halve(model, [*(name for name in suspects if name not in tried), *tried])

    def _halve(self, model: str, names: list[str]) -> _Culprit:
        """Find the shortest run of suspects that has to be put back. Its last is to blame."""
        low = 0
        if not (names and (trial := self._without(model, self._at_baseline(names)))):
            # A package can matter and never be imported, as one that only brings others does.
            low = len(names)
            names = [*names, *(name for name in self._changed() if name not in names)]
            if not (trial := self._without(model, self._at_baseline(names))):
                raise NoSafeSet(
                    f"{model} fails even with every package put back, so no release is to blame. "
                    "Its answers may vary from run to run, or this machine cannot run the trials."
                )
        high = len(names)
        while high - low > 1:
            middle = (low + high) // 2
            if shorter := self._without(model, self._at_baseline(names[:middle])):
                high, trial = middle, shorter
            else:
                low = middle
        name = names[high - 1]
        if alone := self._without(model, self._at_baseline([name])):
            return self._among_companions(model, name, alone, {})
        return self._among_companions(model, name, trial, self._at_baseline(names[: high - 1]))

    def _among_companions(
        self, model: str, name: str, trial: Trial, background: Versions
    ) -> _Culprit:
        """Putting a package back drags those that need it, and one of them may be the cause."""
        for other in self._suspects(model):
            version = trial.versions.get(other, self.top[other])
            if other == name or other in background or version >= self.top[other]:
                continue
            pins = {**background, other: version}
            apart = self._resolve(pins)
            is_apart = apart and apart.get(name) == self.top[name]
            if is_apart and (without := self._without(model, pins)):
                name, trial = other, without
        good = trial.versions.get(name, self.baseline[name])
        return _Culprit(name, good, not trial.results[model], background)

    def _without(self, model: str, pins: Versions) -> Trial | None:
        """Give the trial with these pins, if the model's failure is gone there."""
        if (versions := self._resolve(pins)) is None:
            return None
        failure = self.failures[model]
        matter = {*failure.suspects, *pins}
        alike = (
            trial
            for trial in self.trials[1:]
            if model in trial.results
            if all(trial.versions.get(name) == versions.get(name) for name in matter)
        )
        trial = next(alike, None) or self.run(versions, list(self.failures))
        now = trial.results[model]
        return trial if not now or (now.is_answer and now.signature != failure.signature) else None

    def _resolve(self, pins: Versions) -> Versions | None:
        others = {name: version for name, version in self.ceilings.items() if name not in pins}
        return self.bench.resolve({**others, **pins}, {}) or self.bench.resolve(pins, others)

    def _at_baseline(self, names: Collection[str]) -> Versions:
        return {name: self.baseline[name] for name in names}

    def _changed(self) -> list[str]:
        return [name for name, old in self.baseline.items() if self.top.get(name, old) > old]

    def _suspects(self, model: str) -> list[str]:
        changed = self._changed()
        return [name for name in self.failures[model].suspects if name in changed]
