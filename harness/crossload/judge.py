"""Gives each cell its one verdict. Tolerances and `known` are applied here, anew on every run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from crossload import lookups, reference
from crossload.compare import compare
from crossload.config.nodes import nearest
from crossload.describe import describe, leniency, measure
from crossload.errors import UnreadableError
from crossload.matrix import EXPECTED, Known, Tolerance
from crossload.results import Result
from crossload.sources.values import Generated
from crossload.steps import Bundle, CacheRule, Cell, Fault, Outcomes, Part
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
        self._references: dict[object, _Reference | Fault] = {}
        self._reads: dict[Part, Result] = {}

    def result(self, cell: Cell) -> Result:
        if cell.case.skip:
            return Result(cell, Verdict.SKIPPED, cell.case.skip)
        result = self._cached(cell, cell.cache) if cell.cache else self._read(cell)
        result = replace(result, cell=cell, synthetic=self._is_synthetic(cell))
        return waived(replace(result, control=self.control(cell)), self._known)

    def control(self, cell: Cell) -> Verdict | None:
        if cell.writer.record:
            return cell.writer.record.control
        own = cell.control and _control(cell, cell.control)
        # Without a sound artifact there was no control.
        is_sound = own and isinstance(self._reference(own), _Reference)
        return self._read(own).verdict if own and is_sound else None

    def conversion(self, cell: Cell) -> Result | None:
        """The cell's result if that is decided before its reader runs."""
        outcome = self._outcomes[cell.conversions[-1]]
        if not isinstance(fault := outcome.result, Fault):
            return None
        return self._waive(Result(cell, fault.verdict, fault.message, log=outcome.log))

    def artifact(self, cell: Cell) -> Result | None:
        """The cell's result if that is decided before any reader runs."""
        if cell.cache:
            cold = self._read(_cold(cell, cell.cache))
            return None if cold.verdict is Verdict.MATCH else self._waive(replace(cold, cell=cell))
        found = self._reference(cell)
        if isinstance(found, Fault):
            return self._waive(self._unwritten(cell, found))
        if found.doubt:
            return self._waive(Result(cell, found.doubt.verdict, found.doubt.message))
        return None

    def pair(self, cell: Cell) -> tuple[Mapping[str, Tensor], Mapping[str, Tensor]]:
        """The expected and the actual outputs, as they are compared. Both must be there."""
        expected, bundle = self._reference(cell), self._outcomes[cell.actual.source].result
        assert isinstance(expected, _Reference)
        assert isinstance(bundle, Bundle)
        outputs = open_folder(bundle.folder / cell.actual.folder)
        wanted = _paired(cell, expected.outputs, outputs)
        wanted = expected.outputs if isinstance(wanted, Fault) else wanted
        return wanted, _renamed(cell, wanted, outputs)

    def _cached(self, cell: Cell, rule: CacheRule) -> Result:
        cold = self._read(_cold(cell, rule))
        warm = self._read(cell)
        if rule.altered and warm.verdict is Verdict.MATCH:
            unchanged = self._judge(replace(cell, expected=rule.baseline))
            if unchanged.verdict is Verdict.MATCH:
                said = "the change makes no difference to the outputs, so a stale hit would match."
                return replace(warm, verdict=Verdict.WRITE_ERROR, message=said, weak=False)
        return lookups.judged(cold, warm, rule, self._outcomes)

    def _is_synthetic(self, cell: Cell) -> bool:
        if given := cell.case.inputs.values():
            return all(isinstance(one, Generated) for one in given)
        sources = (cell.expected.source, *cell.conversions, cell.actual.source)
        return any(self._outcomes[source].evidence.synthetic for source in sources)

    def _waive(self, result: Result) -> Result:
        return waived(result, self._known)

    def _read(self, cell: Cell) -> Result:
        if cell.actual not in self._reads:
            self._reads[cell.actual] = self._judge(cell)
        return self._reads[cell.actual]

    def _judge(self, cell: Cell) -> Result:
        if reason := cell.reader.unavailable:
            return Result(cell, Verdict.SKIPPED, reason)
        outcome = self._outcomes[cell.actual.source]
        if isinstance(outcome.result, Fault) and outcome.result.verdict is Verdict.SKIPPED:
            return Result(cell, Verdict.SKIPPED, outcome.result.message)
        expected = self._reference(cell) if cell.case.has_reference else None
        if isinstance(expected, Fault):
            return self._unwritten(cell, expected)
        warned = (self._outcomes[step].evidence.warnings for step in cell.conversions)
        ran = Result(
            cell,
            Verdict.MISMATCH,
            cached=outcome.cached,
            seconds=outcome.seconds,
            log=outcome.log,
            warnings=tuple(dict.fromkeys(chain(*warned, outcome.evidence.warnings))),
            backend=outcome.evidence.backend,
            device=outcome.evidence.device,
        )
        if isinstance(outcome.result, Fault):
            return replace(ran, verdict=outcome.result.verdict, message=outcome.result.message)
        if expected is None:
            said = "it ran, and there is no reference to hold its outputs to"
            return replace(ran, verdict=Verdict.SKIPPED, message=said)
        try:
            outputs = open_folder(outcome.result.folder / cell.actual.folder)
            return _compared(ran, expected, outputs)
        except UnreadableError as error:
            return replace(ran, verdict=Verdict.INFER_ERROR, message=str(error))

    def _unwritten(self, cell: Cell, fault: Fault) -> Result:
        written = self._outcomes[cell.expected.source]
        return Result(cell, fault.verdict, fault.message, cached=written.cached, log=written.log)

    def _reference(self, cell: Cell) -> _Reference | Fault:
        key = cell.expected, cell.decoy, cell.tolerance, cell.is_converted
        if key not in self._references:
            try:
                self._references[key] = self._examine(cell)
            except UnreadableError as error:
                self._references[key] = Fault(Verdict.WRITE_ERROR, str(error))
        return self._references[key]

    def _examine(self, cell: Cell) -> _Reference | Fault:
        written, tolerance = self._outcomes[cell.expected.source].result, cell.tolerance
        if isinstance(written, Fault) and cell.cache and written.verdict.is_failure:
            return Fault(Verdict.WRITE_ERROR, f"it fails with no cache: {written.message}")
        if isinstance(written, Fault):
            return written
        outputs = open_folder(written.folder / cell.expected.folder)
        # A converted model cannot go on training.
        compared = {
            n: t for n, t in outputs.items() if not (cell.is_converted and n.startswith("resume."))
        }
        if defect := reference.defect(compared) or reference.unmeasurable(compared, tolerance):
            return Fault(Verdict.WRITE_ERROR, defect)
        if UNNAMED not in outputs and (fault := _misspelled(tolerance, outputs)):
            return fault
        doubt = None
        decoy = self._outcomes[cell.decoy.source].result if cell.decoy else None
        if isinstance(decoy, Bundle):
            blind = open_folder(decoy.folder / "outputs")
            wanted = _paired(cell, outputs, blind)
            if (
                not isinstance(wanted, Fault)
                and compare(wanted, blind, _strict(cell.case.tolerance)).matches
            ):
                return Fault(
                    Verdict.WRITE_ERROR,
                    "the recipe matches even when load() is given an empty folder, so it does not "
                    "test the saved files. Make load() read them, and infer() use the model.",
                )
        elif decoy and decoy.transient:
            said = f"the check of load() on an empty folder gave no answer: {decoy.message}"
            doubt = Fault(Verdict.ENV_ERROR, said)
        return _Reference(compared, reference.weakness(compared, tolerance), doubt)


def waived(result: Result, known: Sequence[Known]) -> Result:
    entries = [e for e in known if e.covers(result.cell.id, result.verdict, result.message)]
    waiver = next((entry for entry in entries if not entry.expired), None)
    return replace(result, waiver=waiver, lapsed=entries[0] if entries and not waiver else None)


def _control(cell: Cell, control: Part) -> Cell:
    tolerance = cell.case.tolerance
    return replace(cell, reader=cell.writer, actual=control, tolerance=tolerance, conversions=())


def _cold(cell: Cell, rule: CacheRule) -> Cell:
    return replace(
        cell, reader=cell.writer, expected=rule.baseline, actual=Part(rule.cold, "outputs")
    )


def _strict(tolerance: Tolerance) -> Tolerance:
    """For the empty-folder check, which a model of noise would pass on its shapes."""
    outputs = {name: _strict(own) for name, own in tolerance.outputs.items()}
    return Tolerance(tolerance.rtol, tolerance.atol, outputs)


def _compared(ran: Result, expected: _Reference, outputs: Mapping[str, Tensor]) -> Result:
    wanted = _paired(ran.cell, expected.outputs, outputs)
    if isinstance(wanted, Fault):
        return replace(ran, verdict=wanted.verdict, message=wanted.message)
    outputs = _renamed(ran.cell, wanted, outputs)
    comparison = compare(wanted, outputs, ran.cell.tolerance)
    measures = {values.name: measure(values) for values in comparison.values}
    ran = replace(ran, max_abs=comparison.max_abs, measures=measures, errors=comparison.spread)
    if not comparison.matches:
        said = describe(comparison)
        if ran.cell.is_converted and comparison.missing and comparison.extra:
            said += "\nif these are the same tensors, pair them under the conversion's `outputs`"
        return replace(ran, message=said)
    if expected.doubt:
        return Result(ran.cell, expected.doubt.verdict, expected.doubt.message, log=ran.log)
    why = expected.weakness
    lines = [f"weak: {why}, so a wrong model could match too"] if why else []
    message = "\n".join([*lines, *leniency(comparison)])
    return replace(ran, verdict=Verdict.MATCH, message=message, weak=bool(why))


def _renamed(
    cell: Cell, expected: Mapping[str, Tensor], actual: Mapping[str, Tensor]
) -> Mapping[str, Tensor]:
    if cell.conversions and len(expected) == len(actual) == 1:  # There is no choice to make.
        return dict(zip(expected, actual.values(), strict=True))
    return actual


def _paired(
    cell: Cell, expected: Mapping[str, Tensor], actual: Mapping[str, Tensor]
) -> Mapping[str, Tensor] | Fault:
    """Golden outputs, with what a .npy file cannot hold: a name, and the dtype bfloat16."""
    if cell.writer is not EXPECTED and UNNAMED not in expected:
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
        if fault := _misspelled(cell.tolerance, expected):
            return fault
        if defect := reference.unmeasurable(expected, cell.tolerance):
            return Fault(Verdict.WRITE_ERROR, defect)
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
