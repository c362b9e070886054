"""A case's results as values that JSON can hold, for the same crossload to read back.

Most of them say the same but for their time, and that is kept once.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from crossload.core.findings import Cause, Coverage, Effect, Metric
from crossload.core.outcomes import CacheStats
from crossload.core.results import CacheUse, Result
from crossload.core.scope import Scope
from crossload.core.steps import Cell
from crossload.core.verdicts import Verdict

# For each distinct result, in JSON: the seconds of each cell that has it, by the cell's id.
Packed = dict[str, dict[str, float]]
# The waivers are to be applied again.
_LEFT_OUT = ("cell", "seconds", "waiver", "lapsed", "uncovered")
_DECODERS: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(("verdict", "control"), Verdict),
    **dict.fromkeys(("warnings", "unlabelled", "unmatched"), tuple),
    "errors": dict,
    "scope": lambda own: Scope(**own),
    "metric": lambda own: Metric(**own),
    "effect": lambda own: Effect(**own),
    "coverage": lambda own: Coverage(**own),
    "cause": lambda own: Cause(**own),
    "cache": lambda own: CacheUse(*([CacheStats(**one) for one in run] for run in own.values())),
}


def pack(results: Sequence[Result]) -> Packed:
    packed: Packed = {}
    for result in results:
        fields = {name: value for name, value in vars(result).items() if name not in _LEFT_OUT}
        text = json.dumps(fields | {"errors": list(result.errors.items())}, default=vars)
        packed.setdefault(text, {})[result.cell.id] = result.seconds
    return packed


def unpack(packed: Packed, cells: Mapping[str, Cell]) -> list[Result]:
    results = []
    for text, times in packed.items():
        fields = json.loads(text)
        fields |= {n: decode(fields[n]) for n, decode in _DECODERS.items() if fields[n] is not None}
        results += [Result(cells[id], **fields, seconds=seconds) for id, seconds in times.items()]
    return results
