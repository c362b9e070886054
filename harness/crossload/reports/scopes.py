"""Puts a cell's scope into one line."""

from collections.abc import Sequence

from crossload.core.findings import Coverage
from crossload.core.scope import Scope
from crossload.util.printable import listing

_MAX_NAMES = 4


def describe_scope(scope: Scope, coverage: Coverage | None = None) -> str:
    """What it leaves out is said apart, as that takes sentences."""
    rows = "" if scope.rows is None else f" on {scope.rows:,} row{'' if scope.rows == 1 else 's'}"
    parts = [f"called {_listing(scope.ran)}{rows}" if scope.ran else "called nothing"]
    if coverage:
        parts.append(f"reached {coverage}")
    if scope.tested:
        parts.append(f"tested {_listing([_change(scope, name) for name in scope.tested])}")
    if scope.also_changed:
        parts.append(f"across a change in {' and '.join(scope.also_changed)}")
    if not scope.changed and not scope.also_changed:
        parts.append("nothing differs, as both sides have the same packages")
    elif is_unaffected(scope):
        parts.append("not affected")
    if scope.only_guessed:
        guesses = [_change(scope, name) for name in scope.only_guessed]
        parts.append(f"guessed the baseline of {_listing(guesses)}")
    if scope.not_loaded:
        parts.append(f"never loaded {_listing(scope.not_loaded)}")
    return "; ".join(parts)


def is_unaffected(scope: Scope) -> bool:
    """Packages changed, and the model loads none of them."""
    return bool(scope.changed) and not (scope.tested or scope.only_guessed or scope.also_changed)


def list_tested(scope: Scope) -> str:
    versions = {name: scope.changed[name][1] for name in scope.tested}
    return _listing([f"{name} {v}" if v else f"no {name}" for name, v in versions.items()])


def _change(scope: Scope, name: str) -> str:
    old, new = scope.changed[name]
    return f"{name} {old} -> {new or 'none'}" if old else f"{name} {new}"


def _listing(names: Sequence[str]) -> str:
    return listing(names, _MAX_NAMES)
