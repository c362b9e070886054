"""Gives each cell its one verdict. Tolerances and `known` are applied here, anew on every run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from crossload import reference
from crossload.compare import compare
from crossload.config.nodes import nearest
from crossload.describe import describe
from crossload.errors import UnreadableError
from crossload.matrix import EXPECTED, Known, Tolerance
from crossload.results import Result
from crossload.sources.values import Generated
from crossload.steps import Bundle, Cell, Fault, Outcomes, Part
from crossload.tensors import UNNAMED, Tensor, open_folder
from crossload.verdicts import Verdict


@dataclass(frozen=True)
class _Reference:
    outputs: Mapping[str, Tensor]
    weakness: str | None
    # Why the empty-folder check gave no answer, so that no match can be trusted.
    doubt: Fault | None


class Judge:
    def __init__(self, outcomes: Outcomes, known: Sequence[Known]) -> None:
        self._outcomes = outcomes
        self._known = known
        self._references: dict[tuple[Part, Part | None], _Reference | Fault] = {}
        self._reads: dict[Part, Result] = {}

    def result(self, cell: Cell) -> Result:
        result = replace(
            self._read(cell, cell.actual), cell=cell, synthetic=self._is_synthetic(cell)
        )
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

    def _is_synthetic(self, cell: Cell) -> bool:
        if given := cell.case.inputs.values():
            return all(isinstance(one, Generated) for one in given)
        return any(
            self._outcomes[p.source].evidence.synthetic for p in (cell.expected, cell.actual)
        )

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
        if reason := (cell.reader if actual == cell.actual else cell.writer).unavailable:
            return Result(cell, Verdict.SKIPPED, reason)
        expected = self._reference(cell)
        if isinstance(expected, Fault):
            return self._unwritten(cell, expected)
        outcome = self._outcomes[actual.source]
        ran = Result(cell, Verdict.MISMATCH, cached=outcome.cached, seconds=outcome.seconds)
        ran = replace(ran, log=outcome.log, warnings=outcome.evidence.warnings)
        if isinstance(outcome.result, Fault):
            return replace(ran, verdict=outcome.result.verdict, message=outcome.result.message)
        try:
            outputs = open_folder(outcome.result.folder / actual.folder)
            wanted = _paired(cell, expected.outputs, outputs)
            if isinstance(wanted, Fault):
                return replace(ran, verdict=wanted.verdict, message=wanted.message)
            comparison = compare(wanted, outputs, cell.case.tolerance)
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
        key = cell.expected, cell.decoy
        if key not in self._references:
            try:
                self._references[key] = self._examine(cell)
            except UnreadableError as error:
                self._references[key] = Fault(Verdict.WRITE_ERROR, str(error))
        return self._references[key]

    def _examine(self, cell: Cell) -> _Reference | Fault:
        written, tolerance = self._outcomes[cell.expected.source].result, cell.case.tolerance
        if isinstance(written, Fault):
            return written
        outputs = open_folder(written.folder / cell.expected.folder)
        if defect := reference.defect(outputs):
            return Fault(Verdict.WRITE_ERROR, defect)
        if UNNAMED not in outputs and (fault := _misspelled(tolerance, outputs)):
            return fault
        doubt = None
        decoy = self._outcomes[cell.decoy.source].result if cell.decoy else None
        if isinstance(decoy, Bundle):
            blind = open_folder(decoy.folder / "outputs")
            wanted = _paired(cell, outputs, blind)
            if not isinstance(wanted, Fault) and compare(wanted, blind, tolerance).matches:
                return Fault(
                    Verdict.WRITE_ERROR,
                    "the recipe matches even when load() is given an empty folder, so it does not "
                    "test the saved files. Make load() read them, and infer() use the model.",
                )
        elif decoy and decoy.transient:
            said = f"the check of load() on an empty folder gave no answer: {decoy.message}"
            doubt = Fault(Verdict.ENV_ERROR, said)
        return _Reference(outputs, reference.weakness(outputs, tolerance), doubt)


def _paired(
    cell: Cell, expected: Mapping[str, Tensor], actual: Mapping[str, Tensor]
) -> Mapping[str, Tensor] | Fault:
    """Golden outputs, with what a .npy file cannot hold: a name, and the dtype bfloat16."""
    if cell.writer is not EXPECTED:
        return expected
    if UNNAMED in expected and actual:
        if len(actual) > 1:
            return Fault(
                Verdict.WRITE_ERROR,
                f"the golden file holds one unnamed array, and the model has {len(actual)} "
                f"outputs: {', '.join(list(actual)[:10])}.\n"
                "Save them in a .npz file under these names, or choose one with `outputs`.",
            )
        expected = dict.fromkeys(actual, expected[UNNAMED])
        if fault := _misspelled(cell.case.tolerance, expected):
            return fault
    narrow = {name for name, tensor in actual.items() if tensor.dtype == "bfloat16"}
    return {
        name: replace(t, dtype="bfloat16") if name in narrow and t.dtype == "float32" else t
        for name, t in expected.items()
    }


def _misspelled(tolerance: Tolerance, outputs: Mapping[str, Tensor]) -> Fault | None:
    for name in [] if tolerance.shared else tolerance.outputs:
        if name not in outputs:
            said = f"`tolerance` names the output `{name}`, which the model does not have."
            return Fault(Verdict.WRITE_ERROR, f"{said} {nearest(name, outputs)}")
    return None


def obsolete(
    known: Sequence[Known], planned: Sequence[Cell], results: Sequence[Result]
) -> list[Known]:
    """The entries whose cells all ran and matched. A run of only some of them proves nothing."""
    matched = {result.cell.id for result in results if result.verdict is Verdict.MATCH}
    others = [cell.id for cell in planned if cell.id not in matched]
    return [entry for entry in known if not any(map(entry.names, others))]
