"""What a plan passes over, which no cell can say."""

from collections.abc import Iterator, Sequence

from crossload.core.matrix import Case, Environment
from crossload.core.steps import Cell
from crossload.planning.plan import Selection
from crossload.util.folders import display_path
from crossload.util.printable import listing

_MAX_NAMES = 10


def list_omissions(planned: Sequence[Cell], selected: Sequence[Cell]) -> Iterator[str]:
    cases = dict.fromkeys(cell.case for cell in selected)
    for place, paths in {case.location: case.passed_over for case in cases}.items():
        if paths:
            names = listing([display_path(path) for path in paths], _MAX_NAMES)
            yield f"{place}: passed over {names}, in which crossload sees no model."
    for case, dropped in _with_only_controls(planned).items():
        if case in cases and dropped:
            names = ", ".join(reader.name for reader in dropped[:_MAX_NAMES])
            yield (
                f"{case.location}: `{case.name}` meets no second environment, as a rollback to "
                f"{names} was not asked for. Add `rollback: true`, or name the reader exactly."
            )


def find_unanswered(planned: Sequence[Cell], selected: Sequence[Cell], by: Selection) -> str | None:
    """A control that was asked for by name is an answer. One that was merely left over is none."""
    alone = _with_only_controls(planned)
    cases = {cell.case for cell in selected}
    if by.cell or by.reader or not cases <= alone.keys() or not any(alone[c] for c in cases):
        return None
    return "Nothing was tested: every reader but the writer was dropped."


def _with_only_controls(planned: Sequence[Cell]) -> dict[Case, list[Environment]]:
    """Each with the readers that it lists, and that have no cell."""
    cells: dict[Case, list[Cell]] = {}
    for cell in planned:
        cells.setdefault(cell.case, []).append(cell)
    return {
        case: [reader for reader in case.readers if all(c.reader is not reader for c in own)]
        for case, own in cells.items()
        if all(cell.is_control for cell in own)
    }
