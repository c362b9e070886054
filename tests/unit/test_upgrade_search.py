"""The search for the newest safe versions, against trying every set."""

import random
from dataclasses import dataclass, field
from itertools import product

import pytest
from packaging.version import Version

from crossload.diagnosis.bench import Failure, NoSafeSet
from crossload.diagnosis.search import Search


def versions(text):
    return [Version(word) for word in text.split()]


@dataclass
class World:
    """Packages whose history is known. A model shows only the first break that it meets."""

    history: dict
    models: dict
    # Each is a model, a name for the break, and the releases that must all be there for it.
    breaks: list
    # Each is a package and a release from which it needs another at some release or later.
    needs: list = field(default_factory=list)
    uninstallable: set = field(default_factory=set)

    def __post_init__(self):
        every = product(*(reversed(releases) for releases in self.history.values()))
        sets = (dict(zip(self.history, one, strict=True)) for one in every)
        self.sets = list(filter(self.resolves, sets))
        self.baseline = {name: releases[0] for name, releases in self.history.items()}

    def resolves(self, chosen):
        met = all(chosen[a] < since or chosen[b] >= least for a, since, b, least in self.needs)
        return met and self.uninstallable.isdisjoint(chosen.items())

    def failure(self, chosen, model):
        for broken, name, bad in self.breaks:
            if broken == model and all(chosen[package] in bad[package] for package in bad):
                return Failure(name, self.models[model])
        return None

    def is_safe(self, chosen):
        return not any(self.failure(chosen, model) for model in self.models)

    def resolve(self, pins, ceilings):
        fitting = (one for one in self.sets if all(one[n] == v for n, v in pins.items()))
        return next((s for s in fitting if all(s[n] <= v for n, v in ceilings.items())), None)

    def releases(self, package):
        return self.history[package]

    def loads(self, model):
        return self.models[model]

    def run(self, chosen, models):
        return {model: self.failure(chosen, model) for model in models}

    def search(self, **options):
        search = Search(self, self.baseline, list(self.models), **options)
        return search, search.run()


def random_world(seed):
    chance = random.Random(seed)
    every = versions("1.0 1.0.1 1.1 1.2 1.2.1 2.0 2.1")
    history = {name: sorted(chance.sample(every, chance.randint(2, 6))) for name in "abcd"}
    models = {f"m{n}": chance.sample("abcd", chance.randint(1, 4)) for n in range(4)}
    breaks = []
    for number in range(chance.randint(0, 4)):
        model = chance.choice(list(models))
        later = history[package := chance.choice(models[model])][1:]
        bad = later[chance.randrange(len(later)) :]
        if chance.random() < 0.4:
            bad = chance.sample(later, chance.randint(1, len(later)))
        breaks.append((model, chance.choice([number, number, "alike"]), {package: bad}))
    needs = []
    for one, other in (chance.sample("abcd", 2) for _ in range(chance.randint(0, 2))):
        needs.append((one, chance.choice(history[one][1:]), other, chance.choice(history[other])))
    missing = {(n, v) for n in history for v in history[n][1:] if chance.random() < 0.08}
    return World(history, models, breaks, needs, missing)


def test_with_enough_trials_no_safe_set_is_newer():
    for seed in range(400):
        world = random_world(seed)
        search, found = world.search(budget=1000)
        safe = list(filter(world.is_safe, world.sets))
        assert found == {name: max(one[name] for one in safe) for name in found}, seed
        assert all(search.broken_by(package) for package in search.holds), seed


def test_with_few_trials_the_set_is_still_safe_and_was_run_whole():
    for seed in range(400, 600):
        world = random_world(seed)
        search, found = world.search(budget=0)
        assert world.is_safe(found), seed
        (trial,) = (one for one in search.trials if one.versions == found)
        assert trial.results == dict.fromkeys(world.models), seed


LEARN = versions("1.6.1 1.7.0 1.7.1 1.7.2 1.8.0 1.9.0 1.9.1 1.10.0")
FRAMES = versions("2.2.3 2.3.0 2.3.1 2.3.2 2.3.3 3.0.0 3.0.1 3.0.2 3.0.3 3.1.0 3.1.1 3.1.2")


@pytest.mark.parametrize("second", ["m0", "m1"], ids=["in one model", "in two"])
def test_two_breaks_among_twelve_models_take_at_most_twelve_environments(second):
    history = {"learn": LEARN, "frames": FRAMES, "arrays": versions("1 2 3"), "idle": LEARN[:2]}
    models = {f"m{n}": ["learn", "frames", "arrays"] for n in range(12)}
    breaks = [("m0", "load", {"learn": LEARN[1:]}), (second, "dates", {"frames": FRAMES[5:]})]
    search, found = World(history, models, breaks).search()
    assert list(map(str, found.values())) == ["1.6.1", "2.3.3", "3", "1.7.0"]
    first_bad = {name: str(hold.line.first_bad) for name, hold in search.holds.items()}
    assert first_bad == {"learn": "1.7.0", "frames": "3.0.0"}
    assert [list(search.broken_by(name)) for name in ("learn", "frames")] == [["m0"], [second]]
    assert len(search.trials) <= 12
    assert {trial.versions["idle"] for trial in search.trials[1:]} == {LEARN[1]}


def test_a_release_that_is_good_again_is_found_within_the_budget():
    bad = [*FRAMES[1:9], *FRAMES[10:]]
    search, found = World({"a": FRAMES}, {"m": ["a"]}, [("m", 1, {"a": bad})]).search()
    assert (found["a"], search.holds["a"].line.first_bad) == (FRAMES[9], FRAMES[10])


def test_a_break_that_takes_two_packages_holds_only_one():
    history = dict.fromkeys("ab", LEARN)
    both = ("m", 1, {"a": LEARN[3:], "b": LEARN[3:]})
    world = World(history, {"m": ["a", "b"], "n": ["b"]}, [both, ("n", 2, {"b": LEARN[2:]})])
    assert world.search()[1] == {"a": LEARN[-1], "b": LEARN[1]}


def test_a_package_is_not_blamed_for_one_that_it_drags_back():
    needs = [("b", LEARN[4], "a", LEARN[4])]
    world = World(
        dict.fromkeys("ab", LEARN), {"m": ["a", "b"]}, [("m", 1, {"b": LEARN[6:]})], needs
    )
    search, found = world.search()
    assert (found, list(search.holds)) == ({"a": LEARN[-1], "b": LEARN[5]}, ["b"])


def test_a_model_that_fails_whatever_is_put_back_gives_no_set():
    world = World({"a": LEARN}, {"m": ["a"]}, [("m", 1, {"a": LEARN[1:]})])
    world.resolve = lambda pins, ceilings: None if pins else {"a": LEARN[-1]}
    with pytest.raises(NoSafeSet, match="no release is to blame"):
        world.search()


@pytest.mark.parametrize("old", [{"learn": LEARN[:4]}, {"frames": FRAMES[:5]}])
def test_a_release_that_breaks_only_held_packages_is_held_too(old):
    arrays = versions("2.2 2.3 2.4 2.5 2.6")
    models = {f"m{n}": ["learn", "frames", "arrays"] for n in range(3)}
    breaks = [(model, "import", {**old, "arrays": arrays[-1:]}) for model in models]
    breaks += [("m0", "load", {"learn": LEARN[1:]}), ("m1", "dates", {"frames": FRAMES[5:]})]
    search, found = World(
        {"learn": LEARN, "frames": FRAMES, "arrays": arrays}, models, breaks
    ).search()
    assert list(map(str, found.values())) == ["1.6.1", "2.3.3", "2.5"]
    broken = {name: list(search.broken_by(name)) for name in search.holds}
    assert broken == {"learn": ["m0"], "frames": ["m1"], "arrays": list(models)}


def test_a_hold_that_rests_on_an_old_release_of_another_package_is_raised():
    history = {"a": LEARN[:2], "b": LEARN[:4], "c": LEARN[:4]}
    breaks = [
        ("m", "import", {"a": LEARN[:1], "c": LEARN[2:]}),
        ("m", 1, {"b": LEARN[2:]}),
        ("n", 2, {"c": LEARN[3:]}),
    ]
    world = World(history, {"m": ["a", "c", "b"], "n": ["c"]}, breaks)
    assert world.search()[1] == {"a": LEARN[1], "b": LEARN[1], "c": LEARN[2]}
