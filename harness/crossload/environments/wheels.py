"""What a release's wheels say about it: which Pythons it is for, and when it came out."""

from collections.abc import Sequence
from datetime import date

from packaging.requirements import Requirement

from crossload.environments.pypi import Index


def choose_python(index: Index, pins: Sequence[Requirement], preferred: str) -> str:
    """The Python nearest to `preferred` for which every pin that has wheels at all has one."""
    nearest = sorted(index.pythons, key=lambda python: abs(_minor(python) - _minor(preferred)))
    candidates = nearest
    while candidates and (lacking := _first_lacking(index, pins, candidates[0])):
        if fitting := [python for python in nearest if index.wheels([lacking], python) is not None]:
            candidates = [python for python in candidates if python in fitting]
        pins = [other for other in pins if other is not lacking]
    return candidates[0] if candidates else preferred


def python_of_the_day(index: Index, pins: Sequence[Requirement], python: str, day: date) -> str:
    """A wheel for any Python says nothing of its dependencies, which had none for later ones."""
    older = [p for p in index.pythons if _minor(p) <= _minor(python) and established(p) <= day]
    choice = older[-1] if older else index.pythons[0]
    return choice if choice == python or index.wheels(pins, choice) is not None else python


def uploaded(index: Index, pins: Sequence[Requirement], python: str) -> date | None:
    """The day of the newest of these releases. None if the index does not say."""
    found = index.wheels(pins, python) if pins else []
    if found is None and len(pins) > 1:
        half = len(pins) // 2
        days = (uploaded(index, part, python) for part in (pins[:half], pins[half:]))
        return max(filter(None, days), default=None)
    return max((release.day for release in found or [] if release.day), default=None)


def established(python: str) -> date:
    """By when most packages had wheels for it: some nine months after its release."""
    early = {6: date(2017, 9, 1), 7: date(2019, 3, 1)}
    return early.get(_minor(python), date(2012 + _minor(python), 7, 1))


def _first_lacking(index: Index, pins: Sequence[Requirement], python: str) -> Requirement | None:
    if not pins or index.wheels(pins, python) is not None:
        return None
    if len(pins) == 1:
        return pins[0]
    half = len(pins) // 2
    return _first_lacking(index, pins[:half], python) or _first_lacking(index, pins[half:], python)


def _minor(python: str) -> int:
    return int(python.split(".")[1])
