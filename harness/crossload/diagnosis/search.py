"""Finds the newest set of versions at which every model passes. It knows nothing of the engine.

Each round runs every model at the newest versions that are still allowed. Each failure is blamed
on a package, by putting suspects back to the baseline until that failure goes. The blamed packages'
releases are then halved side by side, in shared trials, and each is held at its newest good one. A
failure that another had hidden shows in the next round. An old release can fail only beside another
package's new one, so a hold that rests on such a trial is tested again in the safe set. What is
left of the budget goes on looking above each boundary for a release that is good again. The answer
is always a set that was run whole.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field

from packaging.version import Version

from crossload.diagnosis.bench import Bench, Failure, NoSafeSet, Trial, Versions
from crossload.diagnosis.blame import Blame, Culprit
from crossload.diagnosis.release_line import ReleaseLine

# Environments, with the baseline. Finding each boundary goes on beyond it.
BUDGET = 12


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

    def shows(self, trial: Trial, model: str) -> bool:
        failure = trial.results.get(model)
        return bool(failure and failure.signature in self.witnesses[model].signatures)


class Search:
    def __init__(
        self, bench: Bench, baseline: Versions, models: Sequence[str], budget: int = BUDGET
    ) -> None:
        self._bench = bench
        self._baseline = baseline
        self._models = models
        self._budget = budget
        # Holds that have been put to the test: as a whole, or at one release.
        self._doubted = set[str | tuple[str, Version]]()
        self.trials = [Trial(baseline, dict.fromkeys(models))]
        self.holds: dict[str, Hold] = {}

    @property
    def ceilings(self) -> dict[str, Version]:
        return {name: hold.line.newest_good for name, hold in self.holds.items()}

    @property
    def _can_spend(self) -> bool:
        return len(self.trials) < self._budget

    def run(self) -> Versions:
        while True:
            top = self._newest_under(self.ceilings)
            results = self._run(top, self._models).results
            if failures := {m: failure for m in self._models if (failure := results[m])}:
                self._blame_all(top, failures)
            elif not (self._release_a_hold() or self._raise_a_hold(top) or self._sweep()):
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
            # Where no witness shows the break, something else may have failed before it could.
            if shown := [model for model in hold.witnesses if hold.shows(trial, model)]:
                failed = (m for m, f in trial.results.items() if f and m not in hold.witnesses)
                shown += [m for m in failed if self._held_in_doubt(m, trial) == [package]]
            found = dict.fromkeys(shown, trial) | found
        own = [m for m in self._models if m in found and not self._is_cleared(hold, m, found[m])]
        return {model: found[model] for model in own or found}

    def _is_cleared(self, hold: Hold, model: str, shown: Trial) -> bool:
        """It fails in just the same way at the release that is kept."""
        kept = (t for t in self.trials if t.versions.get(hold.package) == hold.line.newest_good)
        failures = filter(None, (trial.results.get(model) for trial in kept))
        seen = shown.results[model]
        return any(seen and failure.signature == seen.signature for failure in failures)

    def _held_in_doubt(self, model: str, trial: Trial) -> list[str]:
        loaded = (name for name in self.holds if name in self._bench.loads(model))
        return [n for n in loaded if not self._has_passed(model, n, trial.versions.get(n))]

    def _has_passed(self, model: str, package: str, version: Version | None) -> bool:
        return any(t.has_passed(model) and t.versions.get(package) == version for t in self.trials)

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
        blame = Blame(self._bench, self._baseline, top, ceilings, failures, self.trials, self._run)
        blamed: dict[str, list[tuple[str, Culprit]]] = {}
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
        for name, hold in self.holds.items():
            can_share = not chosen or not any(self.holds[n].is_alone for n in (*chosen, name))
            if can_share and (version := choose(hold.line)):
                chosen[name] = version
        if not chosen:
            return False
        while not (versions := self._resolve_step(chosen)):
            name, version = chosen.popitem()
            if not chosen:
                self.holds[name].line.stepped_over.add(version)
                return True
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
        if any(hold.shows(trial, model) for model in failed):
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

    def _raise_a_hold(self, safe: Versions) -> bool:
        """Try bad releases again in the safe set, where their company may have been the fault."""
        for name, hold in self.holds.items():
            line = hold.line
            for version in sorted((v for v in line.bad if v > line.newest_good), reverse=True):
                is_due = version == line.first_bad or self._can_spend
                is_settled = (name, version) in self._doubted or self._is_bad(hold, version, safe)
                if is_settled or not is_due:
                    continue
                self._doubted.add((name, version))
                pins, rest = {name: version}, {n: v for n, v in safe.items() if n != name}
                versions = self._bench.resolve(pins, rest) or self._resolve_step(pins)
                if versions and not any(self._run(versions, self._models).results.values()):
                    line.bad.remove(version)
                    line.good.add(version)
                    if not any(bad > version for bad in line.bad):
                        del self.holds[name]
                    return True
        return False

    def _is_bad(self, hold: Hold, release: Version, safe: Versions) -> bool:
        """A witness failed with it, and nothing else that it loads was older than in the safe set.

        While the budget lasts, what was newer must also have been seen to be sound.
        """

        def is_sound(model: str, name: str, version: Version) -> bool:
            passed = (t.versions for t in self.trials if t.has_passed(model))
            newest = max((one[name] for one in passed if name in one), default=version)
            is_trusted = version <= newest or not self._can_spend
            return name == hold.package or (version >= safe.get(name, version) and is_trusted)

        return any(
            all(is_sound(model, n, v) for n, v in trial.versions.items() if n in loaded)
            for model, loaded in ((model, self._bench.loads(model)) for model in hold.witnesses)
            for trial in self.trials
            if trial.versions.get(hold.package) == release and hold.shows(trial, model)
            if not self._is_cleared(hold, model, trial)
        )

    def _sweep(self) -> bool:
        """Say whether a later release was found to be good again."""
        before = self.ceilings
        while self._can_spend and self._step(ReleaseLine.next_to_sweep, True):
            if self.ceilings != before:
                return True
        return False
