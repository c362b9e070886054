"""results.json, and the plan in the same shape."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from crossload.printable import printable
from crossload.results import CacheUse, Report, Result
from crossload.steps import Cell

SCHEMA = 1


def render_plan(cells: Sequence[Cell]) -> str:
    return json.dumps({"schema": SCHEMA, "cells": list(map(_cell, cells))}, indent=1) + "\n"


def render(report: Report) -> str:
    content = {
        "schema": SCHEMA,
        "status": report.status.value,
        "cells": [_cell(result.cell) | _outcome(result) for result in report.results],
        "obsolete_known": [{"cells": e.cells, "reason": e.reason} for e in report.obsolete],
    }
    return json.dumps(content, indent=1, allow_nan=False) + "\n"


def _cell(cell: Cell) -> dict[str, object]:
    return {
        "id": cell.id,
        "case": cell.case.name,
        "format": cell.format,
        "writer": cell.writer.name,
        "reader": cell.reader.name,
        "direction": cell.direction,
    }


def _outcome(result: Result) -> dict[str, object]:
    return {
        "verdict": result.verdict,
        "message": printable(result.message),
        "max_abs": result.max_abs,
        "control": result.control,
        "measures": {printable(name): said for name, said in result.measures.items()},
        "backend": result.backend,
        "device": result.device,
        "cache": result.cache and _cache(result.cache),
        "weak": result.weak,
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
