"""Says which packages a failure points to, and whether two failures are the same break."""

import re
from collections.abc import Hashable, Iterable

from crossload.catalogue import frameworks
from crossload.catalogue.formats import FORMATS
from crossload.catalogue.registry import plugins
from crossload.core.outcomes import Outcomes
from crossload.core.results import Result
from crossload.core.steps import Cell, steps_of
from crossload.core.verdicts import Verdict

_FRAME = re.compile(r'^  File ".*/site-packages/(\w+)', re.MULTILINE)
_FUNCTION = re.compile(r'^  File ".*", line \d+, in (\S+)', re.MULTILINE)
_RAISED = (Verdict.LOAD_ERROR, Verdict.INFER_ERROR)
_VARYING = re.compile(r"(?<![\w.])/[^\s'\":,)]+|0x[0-9a-f]+|\d+(\.\d+)*(e[-+]?\d+)?")


def signature(result: Result) -> Hashable:
    """Give what stays the same for one break from one environment to the next."""
    if result.verdict is Verdict.MISMATCH:
        return result.verdict, tuple(result.differences), f"{result.max_abs or 0:.2g}"
    if result.verdict in _RAISED:
        exception, names, line = _parse_error(result)
        return result.verdict, exception, names or line[:100]
    return result.verdict


def loose_signature(result: Result) -> Hashable:
    """Without what a package's later releases may change about its break: the size or the words."""
    if result.verdict in _RAISED:
        exception, names, _ = _parse_error(result)
        return result.verdict, exception, names or tuple(_FUNCTION.findall(result.log)[-1:])
    return result.verdict


def _parse_error(result: Result) -> tuple[str, frozenset[str], str]:
    """Python has reworded the error of a pickle's missing class, but the names in it stay."""
    line = _VARYING.sub("#", result.message.strip().partition("\n")[0])
    return line.partition(":")[0], frozenset(re.findall(r"(?<!\w)'([\w.]+)'", line)), line


def loaded_packages(cell: Cell, outcomes: Outcomes) -> set[str]:
    """With those of its control, since a read that fails has not got to them all."""
    traces = (outcomes[step].evidence.trace for step in steps_of([cell.actual, cell.control]))
    names = [name for trace in traces if trace for name in trace.loaded]
    return {*map(frameworks.project, names), *map(frameworks.supplies, names)}


def rank(result: Result, names: Iterable[str]) -> list[str]:
    """Sort packages by how likely each is to blame. Those that nothing tells apart keep order."""
    entry = FORMATS.get(result.cell.format)
    said = result.message
    innermost_first = _FRAME.findall(result.log)[::-1]
    changes = (change for plugin in plugins().values() for change in plugin.changes)
    known = {change.package for change in changes if re.search(change.symptom, said)}

    def doubt(name: str) -> tuple[int, ...]:
        modules = {m.partition(".")[0] for m in frameworks.MODULES.get(name, ())}
        modules.add(name.replace("-", "_"))
        pattern = "|".join(map(re.escape, modules))
        depths = (depth for depth, module in enumerate(innermost_first) if module in modules)
        return (
            not re.search(rf"(named|module|from) '({pattern})\b", said),
            name not in known,
            # One that a format is named for is in every traceback, whatever the cause.
            len(innermost_first) if name in FORMATS else next(depths, len(innermost_first)),
            entry is None or entry.framework != name,
            name not in frameworks.MODULES,
            # Every model loads it.
            name == "numpy",
        )

    return sorted(names, key=doubt)
