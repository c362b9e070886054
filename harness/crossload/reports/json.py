"""results.json, and the plan in the same shape."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from crossload.core.results import CacheUse, Report, Result
from crossload.core.steps import Cell
from crossload.core.suites import Member
from crossload.reports.suites import find_suites
from crossload.util.printable import printable

SCHEMA = 1


def render_plan(cells: Sequence[Cell], more: Mapping[str, object] | None = None) -> str:
    content = {"schema": SCHEMA, **(more or {}), "cells": list(map(_cell, cells))}
    return json.dumps(content, indent=1) + "\n"


def render_details(report: Report) -> str:
    """What a merge needs besides results.json, to give the same pages as one run."""
    cells = {
        r.cell.id: {
            "log": r.log,
            "errors": list(r.errors.items()),
            "quotable": r.quotable,
            "phase": r.phase,
        }
        for r in report.results
    }
    content = {"schema": SCHEMA, "plan": report.plan, "versions": report.versions, "cells": cells}
    return json.dumps(content) + "\n"


def render(report: Report) -> str:
    content = {
        "schema": SCHEMA,
        "status": report.status.value,
        "plan": report.plan,
        "locks": report.locks,
        "models": report.models,
        "merged": report.merged,
        "notes": list(map(printable, report.notes)),
        "unanswered": report.unanswered,
        "rerun": list(map(printable, report.rerun)),
        "suites": [
            {"case": run.case, "suite": run.suite, **asdict(run.survey)}
            for run in find_suites(report.results)
        ],
        "obsolete_known": [{"cells": e.cells, "reason": e.reason} for e in report.obsolete],
    }
    # A line for each cell: `indent` would make Python encode them, which is several times slower.
    encode = json.JSONEncoder(allow_nan=False).encode
    cells = ",\n  ".join(encode(_cell(r.cell) | _outcome(r)) for r in report.results)
    head = json.dumps(content, indent=1).removesuffix("\n}")
    return f'{head},\n "cells": [\n  {cells}\n ]\n}}\n'


def _cell(cell: Cell) -> dict[str, object]:
    member = cell.case.member
    return {
        "id": cell.id,
        "case": cell.case.name,
        "format": cell.format,
        "writer": cell.writer.name,
        "reader": cell.reader.name,
        "direction": cell.direction,
        **({"member": _member(member, cell)} if member else {}),
    }


def _member(member: Member, cell: Cell) -> dict[str, object]:
    return {
        **{name: getattr(member, name) for name in ("suite", "parent", "name", "subject")},
        "absent": cell.writer.name in member.absent,
        "left_out": member.left_out.get((cell.writer.name, cell.saved_format)),
    }


def _outcome(result: Result) -> dict[str, object]:
    return {
        "verdict": result.verdict,
        "message": printable(result.message),
        "max_abs": result.max_abs,
        "control": result.control,
        "measures": {printable(name): said for name, said in result.measures.items()},
        "differences": {printable(n): printable(said) for n, said in result.differences.items()},
        "scope": result.scope and vars(result.scope),
        "backend": result.backend,
        "device": result.device,
        "cache": result.cache and _cache(result.cache),
        "weak": result.weak,
        "rounding": result.is_rounding,
        "floor_ratio": result.floor_ratio,
        "metric": result.metric and asdict(result.metric),
        "effect": result.effect and asdict(result.effect),
        "coverage": result.coverage and asdict(result.coverage),
        "cause": result.cause and asdict(result.cause),
        "costs": result.costs and asdict(result.costs) | {"slowdown": result.costs.slowdown},
        "counterexample": result.counterexample,
        "set_aside": result.is_set_aside,
        "synthetic": result.synthetic,
        "warnings": list(map(printable, result.warnings)),
        "waived": result.waiver is not None,
        "reason": result.waiver.reason if result.waiver else None,
        "cached": result.cached,
        "seconds": round(result.seconds, 3),
    }


def _cache(use: CacheUse) -> dict[str, object]:
    runs = {"cold": list(map(asdict, use.cold)), "warm": list(map(asdict, use.warm))}
    return {**runs, "saved_seconds": use.saved and round(use.saved, 3)}
