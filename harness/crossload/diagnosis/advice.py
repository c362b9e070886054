"""What to do with a model besides saving it again. Each setting and pin is tried first."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from packaging.version import Version

from crossload.core.matrix import Environment
from crossload.core.results import Result
from crossload.core.scope import Scope
from crossload.core.steps import Cell
from crossload.core.verdicts import Verdict
from crossload.diagnosis.bisection import Boundary
from crossload.diagnosis.cell_runner import CellRunner
from crossload.diagnosis.trials import PYTHON, ResolvedEnvironment, trial
from crossload.project.causes import known_changes, with_setting
from crossload.util.errors import EnvError


@dataclass(frozen=True)
class Pin:
    """With this release in place of its own, the reader matches."""

    package: str
    version: Version
    # None unless it is the very next release.
    first_bad: Version | None
    # What had to move with it.
    forced: dict[str, Version]

    def __str__(self) -> str:
        own = (self.package, self.version)
        what = " and ".join(_spell(*pin) for pin in (own, *self.forced.items()))
        limit = f". {self.first_bad} is the first to fail" if self.first_bad else ""
        return f"pin {what}: the reader then matches{limit}"


def find_setting(runner: CellRunner, failed: Result, home: Environment | None) -> str | None:
    """One with which the reader gets the original right."""
    if home is None:
        return None
    old, new = (runner.lock(side).versions for side in (home, failed.cell.reader))
    scope = Scope(changed={name: (old.get(name), new[name]) for name in new})
    for change in known_changes(replace(failed, scope=scope)):
        if (retry := with_setting(failed.cell, change)) and _matches(runner, retry):
            return f"the original matches too, given {change.setting}"
    return None


def find_pin(runner: CellRunner, boundary: Boundary, home: Environment) -> Pin | None:
    """A bisection holds the other packages at the good end, and the reader has its own."""
    cell = runner.cell
    reader, good = (ResolvedEnvironment(side, runner.lock(side)) for side in (cell.reader, home))
    package = boundary.package
    last = [boundary.versions[0]] if boundary.good.verdict is Verdict.MATCH else []
    for version in dict.fromkeys([*last, good.versions[package]]):
        pinned = replace(trial(reader, good, {package: version}), commit=cell.reader.commit)
        try:
            with runner.temporary_environment(pinned):
                if not _matches(runner, runner.between(cell.writer, pinned)):
                    continue
        except EnvError:
            continue
        resolved = ResolvedEnvironment(pinned, runner.lock(pinned))
        moved = (name for name in resolved.differences(reader) if name != package)
        forced = {reader.spelling(name): resolved.versions[name] for name in moved}
        is_next = version in last and not boundary.stepped_over
        return Pin(boundary.name, version, boundary.versions[1] if is_next else None, forced)
    return None


def list_last_resorts(
    runner: CellRunner, pin: Pin | None, home: Environment | None
) -> Iterator[str]:
    cell = runner.cell
    if pin:
        yield str(pin)
    elif home:
        yield f"stay on the packages of {home.trial_label or home.name}, where it matches"
    if cell.case.model or not isinstance(cell.writer, Environment):
        yield f"retrain it in {cell.reader.name}, and check the new model"
    elif _matches(runner, runner.between(cell.reader, cell.reader)):
        yield f"retrain it in {cell.reader.name}, which reads what the recipe saves there"
    else:
        yield f"change the recipe: {cell.reader.name} fails even with a model that it trains itself"


def _matches(runner: CellRunner, cell: Cell) -> bool:
    return runner.result(cell).verdict is Verdict.MATCH


def _spell(package: str, version: Version) -> str:
    return f"Python {version}" if package == PYTHON else f"{package}=={version}"
