"""Gives each cell its one verdict. Tolerances and `known` are applied here, and rerun no step."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from crossload.comparison import noise, reference
from crossload.comparison.compare import Comparison, compare
from crossload.comparison.describe import describe, differences, leniency, measure
from crossload.core.findings import Coverage
from crossload.core.matrix import PublishedWriter
from crossload.core.outcomes import Bundle, Fault, Outcomes
from crossload.core.results import Result
from crossload.core.sources import Generated
from crossload.core.steps import CacheRule, Cell, FolderRef
from crossload.core.tensors import Tensor, open_folder
from crossload.core.verdicts import Verdict
from crossload.core.waivers import Waiver
from crossload.judging import cache_checks
from crossload.judging.effects import add_effects
from crossload.judging.pairing import Pair, pair_outputs
from crossload.judging.references import Reference, examine_reference
from crossload.judging.rounding import hold_to_floor
from crossload.judging.set_aside import set_aside
from crossload.judging.waivers import waive
from crossload.util.errors import UnreadableError


class _Compared(NamedTuple):
    outputs: Mapping[str, Tensor]
    pair: Pair
    comparison: Comparison


class Judge:
    """Turns the outcomes of a cell's steps into its result. It runs nothing.

    It first asks whether the reference can be trusted, then compares the reader's outputs with it,
    and last applies the waivers. References and controls that cells share are examined once.
    """

    def __init__(
        self, outcomes: Outcomes, known: Sequence[Waiver], show_rows: bool = False
    ) -> None:
        self.outcomes = outcomes
        self._known = known
        self._show_rows = show_rows
        # The reads that fail by so little that it may be rounding.
        self._near_misses = set[FolderRef]()
        self._references: dict[object, Reference | Fault] = {}
        self._reads: dict[FolderRef, Result] = {}
        # An artifact's cells come one after another, and most readers give the very same files.
        self._latest: tuple[object, _Compared] | None = None

    def result(self, cell: Cell) -> Result:
        if cell.skip:
            return self._waive(Result(cell, cell.case.skip_verdict, cell.skip))
        result = self._judge_cache_cell(cell, cell.cache) if cell.cache else self._read(cell)
        synthetic, control = self._is_synthetic(cell), self.control(cell)
        result = replace(result, cell=cell, synthetic=synthetic, control=control)
        if cell.case.member:
            result = set_aside(result, self._control_result(cell), self.outcomes)
        return self._waive(result)

    def needs_floor(self, cell: Cell) -> bool:
        """Whether its verdict depends on the model's noise floor."""
        return (
            not cell.cache
            and self._read(cell).verdict is Verdict.MISMATCH
            and cell.actual in self._near_misses
        )

    def add_floors(self, outcomes: Outcomes) -> None:
        self.outcomes = {**outcomes, **self.outcomes}
        for read in self._near_misses:
            self._reads.pop(read, None)

    def control(self, cell: Cell) -> Verdict | None:
        if isinstance(cell.writer, PublishedWriter):
            return cell.writer.artifact.control
        result = self._control_result(cell)
        return result.verdict if result else None

    def _control_result(self, cell: Cell) -> Result | None:
        own = cell.control and _control(cell, cell.control)
        # Without a sound artifact there was no control.
        is_sound = own and isinstance(self._reference(own), Reference)
        return self._read(own) if own and is_sound else None

    def conversion(self, cell: Cell) -> Result | None:
        """The cell's result if that is decided before its reader runs."""
        outcome = self.outcomes[cell.conversions[-1]]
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
            result = self._unwritten(cell, found)
            if cell.case.member:
                result = set_aside(result, None, self.outcomes)
            return self._waive(result)
        if found.doubt:
            return self._waive(Result(cell, found.doubt.verdict, found.doubt.message))
        return None

    def pair(self, cell: Cell) -> tuple[Mapping[str, Tensor], Mapping[str, Tensor]]:
        """The expected and the actual outputs, as they are compared. Both must be there."""
        expected = self._reference(cell)
        bundle = self.outcomes[cell.actual.source].result
        assert isinstance(expected, Reference)
        assert isinstance(bundle, Bundle)
        outputs = open_folder(bundle.folder / cell.actual.folder)
        pair = pair_outputs(cell, expected.outputs, outputs)
        return (expected.outputs, outputs) if isinstance(pair, Fault) else pair[:2]

    def _judge_cache_cell(self, cell: Cell, rule: CacheRule) -> Result:
        cold = self._read(_cold(cell, rule))
        warm = self._read(cell)
        if rule.altered and warm.verdict is Verdict.MATCH:
            unchanged = self._judge(replace(cell, expected=rule.baseline))
            if unchanged.verdict is Verdict.MATCH:
                said = "the change makes no difference to the outputs, so a stale hit would match."
                return replace(warm, verdict=Verdict.WRITE_ERROR, message=said, weak=False)
        return cache_checks.judge_cache(cold, warm, rule, self.outcomes)

    def _is_synthetic(self, cell: Cell) -> bool:
        if given := cell.case.inputs.values():
            return all(isinstance(one, Generated) for one in given)
        sources = (cell.expected.source, *cell.conversions, cell.actual.source)
        return any(self.outcomes[source].evidence.synthetic for source in sources)

    def _waive(self, result: Result) -> Result:
        return waive(result, self._known)

    def _read(self, cell: Cell) -> Result:
        if cell.actual not in self._reads:
            self._reads[cell.actual] = self._judge(cell)
        return self._reads[cell.actual]

    def _judge(self, cell: Cell) -> Result:
        if reason := cell.reader.unavailable:
            return Result(cell, Verdict.SKIPPED, reason)
        outcome = self.outcomes[cell.actual.source]
        if isinstance(outcome.result, Fault) and outcome.result.verdict is Verdict.SKIPPED:
            return Result(cell, Verdict.SKIPPED, outcome.result.message)
        expected = self._reference(cell) if cell.case.has_reference else None
        if isinstance(expected, Fault):
            return self._unwritten(cell, expected)
        warned = (self.outcomes[step].evidence.warnings for step in cell.conversions)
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
            fault = outcome.result
            return replace(
                ran, verdict=fault.verdict, message=fault.message, quotable=fault.quotable
            )
        if expected is None:
            said = "it ran, and there is no reference to hold its outputs to"
            return replace(ran, verdict=Verdict.SKIPPED, message=said)
        try:
            compared = self._compare(cell, expected, outcome.result)
            covered = replace(ran, coverage=self._coverage(cell))
            if isinstance(compared, Fault):
                return replace(covered, verdict=compared.verdict, message=compared.message)
            result = self._weigh(covered, expected, compared)
        except UnreadableError as error:
            return replace(ran, verdict=Verdict.INFER_ERROR, message=str(error))
        if result.verdict is Verdict.MISMATCH and expected.is_outdated:
            wanted, got = self.pair(cell)
            return self._against_an_outdated_reference(result, wanted.keys() != got.keys())
        return result

    def _compare(self, cell: Cell, expected: Reference, actual: Bundle) -> _Compared | Fault:
        key = cell.expected, cell.tolerance, cell.conversions, cell.actual.folder, actual.files
        if self._latest and self._latest[0] == key:
            return self._latest[1]
        outputs = open_folder(actual.folder / cell.actual.folder)
        pair = pair_outputs(cell, expected.outputs, outputs)
        if isinstance(pair, Fault):
            return pair
        compared = _Compared(outputs, pair, compare(pair.expected, pair.actual, cell.tolerance))
        self._latest = key, compared
        return compared

    def _weigh(self, ran: Result, expected: Reference, compared: _Compared) -> Result:
        cell = ran.cell
        outputs, pair, comparison = compared
        ran = _with_measures(ran, pair, comparison)
        rounding = None
        if not comparison.matches and noise.may_be_rounding(comparison, cell.tolerance):
            self._near_misses.add(cell.actual)
            rounding = hold_to_floor(cell, comparison, self.outcomes)
        if comparison.matches or (rounding and rounding.passes):
            if expected.doubt:
                return Result(cell, expected.doubt.verdict, expected.doubt.message, log=ran.log)
            result = self._as_match(ran, expected, pair, comparison)
        else:
            result = _as_mismatch(ran, comparison)
        if rounding:
            message = f"{result.message}\n{rounding.said}".strip()
            result = replace(result, message=message, floor_ratio=rounding.ratio)
        sides = {**expected.recorded, **pair.expected}, {**outputs, **pair.actual}
        return add_effects(result, comparison, sides, self.outcomes, self._show_rows)

    def _as_match(
        self, ran: Result, expected: Reference, pair: Pair, comparison: Comparison
    ) -> Result:
        trace = self.outcomes[ran.cell.actual.source].evidence.trace
        why = next(iter(trace.weaknesses if trace else ()), None)
        why = why or pair.weakness or expected.weakness
        why = why or reference.faintness(comparison, pair.actual, ran.cell.tolerance)
        if not why and ran.coverage and ran.coverage.is_low:
            why = f"the rows reach only {ran.coverage}"
        lines = [f"weak: {why}, so a wrong model could match too"] if why else []
        message = "\n".join([*lines, *leniency(comparison)])
        return replace(ran, verdict=Verdict.MATCH, message=message, weak=bool(why))

    def _coverage(self, cell: Cell) -> Coverage | None:
        for part in (cell.expected, cell.actual):
            trace = self.outcomes[part.source].evidence.trace
            if trace and trace.coverage:
                return Coverage(*trace.coverage)
        return None

    def _against_an_outdated_reference(self, result: Result, is_renamed: bool) -> Result:
        """The model is not blamed for a change in crossload."""
        cell = result.cell
        if self.outcomes[cell.actual.source].is_outdated:
            return result
        if cell.control and cell.control != cell.actual:
            is_current = not self.outcomes[cell.control.source].is_outdated
            if is_current and self.control(cell) is not Verdict.WRITE_ERROR:
                return result
        how = "Run `crossload write`" if cell.case.model else "Delete the artifact"
        said = f"another release of crossload recorded the reference. {how} to record it anew."
        if is_renamed and not cell.conversions:
            return Result(
                cell, Verdict.WRITE_ERROR, f"its outputs have other names now, and {said}"
            )
        return replace(result, message=f"{result.message}\nthe cause may be that {said}")

    def _unwritten(self, cell: Cell, fault: Fault) -> Result:
        written = self.outcomes[cell.expected.source]
        result = Result(
            cell, fault.verdict, fault.message, quotable=fault.quotable, phase=fault.phase
        )
        return replace(
            result, cached=written.cached, log=written.log, warnings=written.evidence.warnings
        )

    def _reference(self, cell: Cell) -> Reference | Fault:
        key = cell.expected, cell.empty_folder_check, cell.tolerance, cell.is_converted
        if key not in self._references:
            self._references[key] = examine_reference(cell, self.outcomes)
        return self._references[key]


def _control(cell: Cell, control: FolderRef) -> Cell:
    tolerance = cell.case.tolerance
    return replace(
        cell, reader=cell.environments[0], actual=control, tolerance=tolerance, conversions=()
    )


def _cold(cell: Cell, rule: CacheRule) -> Cell:
    return replace(
        cell,
        reader=cell.environments[0],
        expected=rule.baseline,
        actual=FolderRef(rule.cold, "outputs"),
    )


def _with_measures(ran: Result, pair: Pair, comparison: Comparison) -> Result:
    wanted, got = pair.expected, pair.actual
    unrecorded = (n for n in wanted if wanted[n].marks is None and n in got and got[n].marks)
    return replace(
        ran,
        max_abs=comparison.max_abs,
        measures={values.name: measure(values) for values in comparison.values},
        errors=comparison.spread,
        unlabelled=tuple(unrecorded),
        unmatched=pair.unmatched,
    )


def _as_mismatch(ran: Result, comparison: Comparison) -> Result:
    said = describe(comparison)
    if ran.cell.is_converted and comparison.missing and comparison.extra:
        said += "\nif these are the same tensors, pair them under the conversion's `outputs`"
    quotable = describe(comparison, with_values=False)
    return replace(ran, message=said, quotable=quotable, differences=differences(comparison))
