"""Finds the package behind each failure, by putting suspects back to the baseline."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from packaging.version import Version

from crossload.diagnosis.bench import Bench, Failure, NoSafeSet, Trial, Versions

# How many suspects are put back one at a time, before the rest are halved.
_GUESSES = 3


@dataclass(frozen=True)
class Culprit:
    package: str
    # A release at which the failure is gone.
    good: Version
    is_proven: bool
    background: Versions


@dataclass
class Blame:
    """Finds, for each model that fails at `top`, a package without whose upgrade it does not."""

    bench: Bench
    baseline: Versions
    top: Versions
    ceilings: Versions
    failures: Mapping[str, Failure]
    trials: Sequence[Trial]
    run: Callable[[Versions, Sequence[str]], Trial]
    found: dict[str, Culprit] = field(default_factory=dict)

    def find_all(self) -> dict[str, Culprit]:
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

    def _find(self, model: str) -> Culprit:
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

    def _halve(self, model: str, names: list[str]) -> Culprit:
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
    ) -> Culprit:
        """Putting a package back drags those that need it, and one of them may be the cause."""
        for other in self._suspects(model):
            version = trial.versions.get(other, self.top[other])
            if other == name or other in background or version >= self.top[other]:
                continue
            pins = {**background, other: version}
            apart = self._resolve(pins)
            is_apart = apart and apart.get(name) == self.top[name]
            # Of two that can only move together, one that is held already is the likelier.
            is_likelier = other in self.ceilings and name not in self.ceilings
            if (is_apart or is_likelier) and (without := self._without(model, pins)):
                name, trial = other, without
        good = trial.versions.get(name, self.baseline[name])
        return Culprit(name, good, not trial.results[model], background)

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
