"""`crossload bisect`: says which release broke a cell, and all that was tried on the way."""

import json
from argparse import Namespace
from collections.abc import Iterator, Sequence
from operator import itemgetter

from crossload.commands.options import open_cell
from crossload.core.verdicts import Verdict
from crossload.diagnosis.bisection import Bisection, Boundary, NothingToSearch, Tried
from crossload.diagnosis.cell_runner import CellRunner
from crossload.reports import text
from crossload.util.errors import Exit
from crossload.util.printable import printable

SCHEMA = 1


def main(arguments: Namespace) -> Exit:
    return bisect(open_cell(arguments), arguments.side, arguments.all, arguments.json)


def bisect(
    runner: CellRunner, side: str = "reader", exhaustive: bool = False, as_json: bool = False
) -> Exit:
    failed = runner.result(runner.cell)
    search = Bisection(runner, failed, side == "writer", exhaustive)
    boundary = None
    try:
        boundary = search.run()
        conclusion = "\n".join(_conclusion(boundary, side))
    except NothingToSearch as reason:
        conclusion = str(reason)
    if as_json:
        content = {
            "schema": SCHEMA,
            "cell": runner.cell.id,
            "verdict": failed.verdict,
            "side": side,
            "package": boundary and boundary.name,
            "last_good": boundary and str(boundary.versions[0]),
            "first_bad": boundary and str(boundary.versions[1]),
            "message": printable(conclusion),
            "other_breaks": [
                {"package": one.name, "first_bad": str(one.versions[1]), "verdict": one.bad.verdict}
                for one in _earlier(boundary)
            ],
            "tried": list(map(_entry, search.tried)),
        }
        print(json.dumps(content, indent=1))
    else:
        lines = [f"{failed.verdict}  {runner.cell.id}", *_table(search.tried, boundary), conclusion]
        print(printable("\n\n".join(lines)))
    return Exit.OK if boundary or failed.verdict is Verdict.MATCH else Exit.NO_ANSWER


def _conclusion(boundary: Boundary, side: str) -> Iterator[str]:
    (good, bad) = boundary.versions
    before = boundary.good.verdict
    does = "reads the model" if side == "reader" else "writes a model that is read"
    yield f"{boundary.name} {bad} is the first to give this {boundary.bad.verdict}."
    if before is Verdict.MATCH:
        yield f"{boundary.name} {good} {does} as it should."
    else:
        yield f"{boundary.name} {good} fails too, in another way ({before})."
    for earlier in _earlier(boundary):
        first = f"{earlier.name} {earlier.versions[1]}"
        yield f"That {earlier.bad.verdict} is another break, which begins with {first}."
    if boundary.stepped_over:
        untried = ", ".join(map(str, boundary.stepped_over))
        yield f"It may be one that was stepped over: {untried}."
    if boundary.companions:
        yield f"These change with it, and may be the cause: {', '.join(boundary.companions)}."


def _earlier(boundary: Boundary | None) -> Iterator[Boundary]:
    while boundary and (boundary := boundary.earlier):
        yield boundary


def _entry(tried: Tried) -> dict[str, object]:
    return {
        "versions": {name: str(version) for name, version in tried.pins.items()},
        "verdict": tried.verdict,
        "message": printable(tried.message),
        "isolating": tried.isolating,
    }


def _table(every: Sequence[Tried], boundary: Boundary | None) -> Iterator[str]:
    """Releases in their order, since a break can come and go. Then the other trials."""
    ordered = [(*next(iter(t.pins.items())), t) for t in every if not t.isolating]
    if boundary:
        ends = zip(boundary.versions, (boundary.good, boundary.bad), strict=True)
        ordered += [(boundary.package, v, t) for v, t in ends if t.isolating or not t.pins]
    rows = [(f"{name} {v}", tried) for name, v, tried in sorted(ordered, key=itemgetter(0, 1))]
    others = [(_changes(tried), tried) for tried in every if tried.isolating]
    for title, group in (("releases", rows), ("to tell which package it is", others)):
        width = max((len(label) for label, _ in group), default=0)
        lines = (
            f"  {label:<{width}}  {t.verdict or 'stepped over':<12}  "
            + text.shorten(text.headline(t.message), 110)
            for label, t in group
        )
        if group:
            yield "\n".join([title, *map(str.rstrip, lines)])


def _changes(tried: Tried) -> str:
    pins = [f"{name} {version}" for name, version in tried.pins.items()]
    return ", ".join(pins if len(pins) <= 3 else [*pins[:2], f"... {pins[-1]}"])
