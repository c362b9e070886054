"""Gives each cell its one verdict. Tolerances and `known` are applied here, anew on every run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from crossload import reference
from crossload.compare import compare
from crossload.config.nodes import nearest
from crossload.describe import describe
from crossload.errors import UnreadableError
from crossload.matrix import Known
from crossload.results import Result
from crossload.steps import Bundle, Cell, Fault, Outcome, Part, Step
from crossload.tensors import Tensor, open_folder
from crossload.verdicts import Verdict


@dataclass(frozen=True)
class _Reference:
    outputs: Mapping[str, Tensor]
    weakness: str | None
    # Why the empty-folder check gave no answer, so that no match can be trusted.
    doubt: Fault | None


class Judge:
    def __init__(self, outcomes: Mapping[Step, Outcome], known: Sequence[Known]) -> None:
        self._outcomes = outcomes
        self._known = known
        self._references: dict[Part, _Reference | Fault] = {}
        self._reads: dict[Part, Result] = {}

    def result(self, cell: Cell) -> Result:
        result = replace(self._read(cell, cell.actual), cell=cell)
        # Without a sound artifact there was no control.
        if cell.control and isinstance(self._reference(cell), _Reference):
            result = replace(result, control=self._read(cell, cell.control).verdict)
        return self._waive(result)

    def artifact(self, cell: Cell) -> Result | None:
        """The cell's result if that is decided before any reader runs."""
        found = self._reference(cell)
        if isinstance(found, Fault):
            return self._waive(self._unwritten(cell, found))
        if found.doubt:
            return self._waive(Result(cell, found.doubt.verdict, found.doubt.message))
        return None

    def _waive(self, result: Result) -> Result:
        entries = [
            e for e in self._known if e.covers(result.cell.id, result.verdict, result.message)
        ]
        waiver = next((entry for entry in entries if not entry.expired), None)
        return replace(result, waiver=waiver, lapsed=entries[0] if entries and not waiver else None)

    def _read(self, cell: Cell, actual: Part) -> Result:
        if actual not in self._reads:
            self._reads[actual] = self._judge(cell, actual)
        return self._reads[actual]

    def _judge(self, cell: Cell, actual: Part) -> Result:
        if reason := actual.source.environment.unavailable:
            return Result(cell, Verdict.SKIPPED, reason)
        expected = self._reference(cell)
        if isinstance(expected, Fault):
            return self._unwritten(cell, expected)
        outcome = self._outcomes[actual.source]
        ran = Result(cell, Verdict.MISMATCH, cached=outcome.cached, seconds=outcome.seconds)
        ran = replace(ran, log=outcome.log)
        if isinstance(outcome.result, Fault):
            return replace(ran, verdict=outcome.result.verdict, message=outcome.result.message)
        try:
            outputs = open_folder(outcome.result.folder / actual.folder)
            comparison = compare(expected.outputs, outputs, cell.case.tolerance)
        except UnreadableError as error:
            return replace(ran, verdict=Verdict.INFER_ERROR, message=str(error))
        if not comparison.matches:
            return replace(ran, message=describe(comparison), max_abs=comparison.max_abs)
        if expected.doubt:
            return replace(ran, verdict=expected.doubt.verdict, message=expected.doubt.message)
        why = expected.weakness
        message = f"weak: in the reference, {why}, so a wrong model could match too" if why else ""
        ran = replace(ran, verdict=Verdict.MATCH, message=message)
        return replace(ran, max_abs=comparison.max_abs, weak=bool(why))

    def _unwritten(self, cell: Cell, fault: Fault) -> Result:
        written = self._outcomes[cell.expected.source]
        return Result(cell, fault.verdict, fault.message, cached=written.cached, log=written.log)

    def _reference(self, cell: Cell) -> _Reference | Fault:
        if cell.expected not in self._references:
            try:
                self._references[cell.expected] = self._examine(cell)
            except UnreadableError as error:
                self._references[cell.expected] = Fault(Verdict.WRITE_ERROR, str(error))
        return self._references[cell.expected]

    def _examine(self, cell: Cell) -> _Reference | Fault:
        written, tolerance = self._outcomes[cell.expected.source].result, cell.case.tolerance
        if isinstance(written, Fault):
            return written
        outputs = open_folder(written.folder / cell.expected.folder)
        if defect := reference.defect(outputs):
            return Fault(Verdict.WRITE_ERROR, defect)
        for name in [] if tolerance.shared else tolerance.outputs:
            if name not in outputs:
                said = f"`tolerance` names the output `{name}`, which the model does not have."
                return Fault(Verdict.WRITE_ERROR, f"{said} {nearest(name, outputs)}")
        doubt = None
        decoy = self._outcomes[cell.decoy.source].result if cell.decoy else None
        if isinstance(decoy, Bundle):
            if compare(outputs, open_folder(decoy.folder / "outputs"), tolerance).matches:
                return Fault(
                    Verdict.WRITE_ERROR,
                    "the recipe matches even when load() is given an empty folder, so it does not "
                    "test the saved files. Make load() read them, and infer() use the model.",
                )
        elif decoy and decoy.transient:
            said = f"the check of load() on an empty folder gave no answer: {decoy.message}"
            doubt = Fault(Verdict.ENV_ERROR, said)
        return _Reference(outputs, reference.weakness(outputs, tolerance), doubt)


def obsolete(
    known: Sequence[Known], planned: Sequence[Cell], results: Sequence[Result]
) -> list[Known]:
    """The entries whose cells all ran and matched. A run of only some of them proves nothing."""
    matched = {result.cell.id for result in results if result.verdict is Verdict.MATCH}
    others = [cell.id for cell in planned if cell.id not in matched]
    return [entry for entry in known if not any(map(entry.names, others))]
