"""Whether a check tested any of the packages that it was asked about."""

from collections.abc import Mapping, Sequence

from crossload.catalogue.frameworks import project
from crossload.core.matrix import Environment, Writer
from crossload.core.results import Result
from crossload.core.scope import Scope
from crossload.environments.lock import Lock


def why_untested(
    results: Sequence[Result], readers: Sequence[Environment], locks: Mapping[Environment, Lock]
) -> str | None:
    """`readers` are those whose --to names packages. None if one of these was tested."""
    reasons: list[str] = []
    for result in results:
        reader = result.cell.reader
        scope = result.scope
        if reader in readers and scope:
            inherited = locks[reader.baseline].pypi if reader.baseline else ()
            local = [project(p.name) for p in locks[reader].pypi if p.path and p not in inherited]
            named = [*reader.named, *local, *([] if reader.python_is_open else ["python"])]
            if not set(named).isdisjoint(scope.tested):
                return None
            reasons += (_reason(name, scope, result.cell.writer) for name in named)
    if not reasons:
        return None
    return f"Nothing that --to names was tested: {'; '.join(dict.fromkeys(reasons))}."


def _reason(name: str, scope: Scope, writer: Writer) -> str:
    if name in scope.not_loaded:
        return f"the model never loads {name}"
    is_given = writer.declared.get(name) or (
        name == "python" and isinstance(writer, Environment) and not writer.python_is_open
    )
    if name in scope.guessed or not is_given:
        return f"the baseline's {name} is a guess, so give it with --from"
    return f"{name} is the same on both sides"
