"""Shrinks a probe that finds a break to one small row, and saves it as a file of inputs."""

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from crossload.comparison.compare import allowance, compare
from crossload.core.matrix import Tolerance
from crossload.core.outcomes import Bundle, Outcomes
from crossload.core.results import Result
from crossload.core.sources import PROBES, InputFile, Source
from crossload.core.steps import Cell, FolderRef, Step, UserFiles, steps_of
from crossload.core.tensors import Array, Tensor
from crossload.core.verdicts import Verdict
from crossload.execution.scheduler import Reuse
from crossload.judging.judge import Judge
from crossload.project.judged import execute_and_judge, with_needs
from crossload.project.probe_rows import Rows, simplify
from crossload.project.step_runner import StepRunner
from crossload.util.errors import UnreadableError, UsageError
from crossload.util.folders import atomic_write, display_path
from crossload.util.locking import scratch
from crossload.util.verbose import log

# Each round starts both environments again.
_ROUNDS = 2
_MAX_SEARCHES = 3
# As the worker words it.
_RAISED = re.compile(r"It raised on row (\d+) of the batch (\S+), which the writer took\.")


def add_counterexamples(
    runner: StepRunner, results: Sequence[Result], outcomes: Outcomes, reuse: Reuse
) -> list[Result]:
    """Of the cells of a case that break in the same way, the first gets one."""
    firsts: dict[object, Result] = {}
    for result in results:
        if may_have_counterexample(result, outcomes):
            cause = tuple(result.differences) or result.message.partition("\n")[0]
            firsts.setdefault((result.cell.case, result.verdict, cause), result)
    found = {}
    for result in list(firsts.values())[:_MAX_SEARCHES]:
        try:
            found[result.cell] = _Search(runner, result, reuse).run(outcomes)
        except (UnreadableError, UsageError, ValueError, LookupError) as error:
            # The verdict stands without one.
            log.debug("no counterexample for %s: %s", result.cell.id, error)
    return [replace(r, counterexample=found[r.cell]) if r.cell in found else r for r in results]


def may_have_counterexample(result: Result, outcomes: Outcomes) -> bool:
    if result.verdict not in (Verdict.MISMATCH, Verdict.INFER_ERROR) or not result.is_problem:
        return False
    cell = result.cell
    has_both_sides = cell.control and not (cell.is_control or cell.conversions or cell.cache)
    worked = result.control is Verdict.MATCH
    return bool(has_both_sides and worked and _stored_batches(cell, outcomes))


def _stored_batches(cell: Cell, outcomes: Outcomes) -> dict[str, Path]:
    """The folder of each batch of probes, by how the names of its outputs start."""
    written = outcomes[cell.expected.source].result
    if not isinstance(written, Bundle) or f"inputs/{PROBES}/index.json" not in written.files:
        return {}
    folder = written.folder / "inputs" / PROBES
    match json.loads((folder / "index.json").read_bytes()):
        case {"schema": 1, "main": bool(are_main), "batches": list(names)}:
            further = {f"{name}.": folder / str(number) for number, name in enumerate(names)}
            return {"": folder.parent} | further if are_main else further
    return {}


class _Search:
    """Writer and reader run batches of ever simpler rows. What is left must fail by itself."""

    def __init__(self, runner: StepRunner, result: Result, reuse: Reuse) -> None:
        self._runner = runner
        self._result = result
        self._cell = result.cell
        self._reuse = reuse
        self._artifacts = runner.project.options.artifacts_folder

    def run(self, outcomes: Outcomes) -> str | None:
        if (first := self._find_probe(outcomes)) is None:
            return None
        with scratch(self._artifacts / ".scratch") as work:
            row = first
            for number in range(_ROUNDS):
                if (simpler := self._shrink(row, work / f"round-{number}")) is None:
                    break
                row = simpler
            forms = [(row, suffix) for suffix in row.suffixes]
            forms += [] if row is first else [(first, first.suffixes[-1])]
            files = [work / f"row-{n}{suffix}" for n, (_, suffix) in enumerate(forms)]
            for file, (form, _) in zip(files, forms, strict=True):
                form.save(file)
            verified = self._verify(files)
            return self._keep(verified) if verified else None

    def _find_probe(self, outcomes: Outcomes) -> Rows | None:
        batches = _stored_batches(self._cell, outcomes)
        if self._result.verdict is Verdict.INFER_ERROR:
            raised = _RAISED.search(self._result.message)
            folder = raised and (batches.get(f"{raised[2]}.") or batches.get(""))
            return Rows.load(folder).take([int(raised[1])]) if raised and folder else None
        sides = Judge(outcomes, ()).pair(self._cell)
        further = tuple(filter(None, batches))
        for start, folder in batches.items():
            expected, actual = (
                {
                    name.removeprefix(start): tensor
                    for name, tensor in side.items()
                    if (name.startswith(start) if start else not name.startswith(further))
                }
                for side in sides
            )
            rows = Rows.load(folder)
            errors = _row_errors(expected, actual, self._cell.tolerance, len(rows))
            if errors.any():
                return rows.take([int(errors.argmax())])
        return None

    def _shrink(self, row: Rows, stem: Path) -> Rows | None:
        if (candidates := simplify(row)) is None:
            return None
        candidates.save(file := stem.with_suffix(candidates.suffixes[-1]))
        cell = self._on(file)
        with self._runner.execute(self._steps([cell])) as outcomes:
            result = (judge := Judge(outcomes, ())).result(cell)
            if not self._is_the_break(result):
                return None
            if result.verdict is Verdict.INFER_ERROR:
                raised = _RAISED.search(result.message)
                return candidates.take([int(raised[1])]) if raised else None
            errors = _row_errors(*judge.pair(cell), cell.tolerance, len(candidates))
        # A row that only just fails would make a poor example, and may be mere rounding.
        clear = np.flatnonzero(errors > errors.max() / 100)
        return candidates.take([int(clear[0])]) if clear.size else None

    def _verify(self, files: Sequence[Path]) -> Path | None:
        cells = {file: self._on(file) for file in files}
        steps = self._steps(list(cells.values()))
        with execute_and_judge(self._runner, list(cells.values()), steps) as judge:
            return next((f for f in files if self._is_the_break(judge.result(cells[f]))), None)

    def _is_the_break(self, result: Result) -> bool:
        if result.verdict is not self._result.verdict:
            return False
        raised, before = (r.message.partition(":")[0] for r in (result, self._result))
        return result.verdict is Verdict.MISMATCH or raised == before

    def _on(self, file: Path) -> Cell:
        """The cell, with these inputs. Both sides only read, so that no model is stored again."""
        cell = self._cell
        case = replace(
            cell.case,
            inputs={"": InputFile(Source(file, cell.case.location))},
            options={k: v for k, v in cell.case.options.items() if k not in ("probe", "labels")},
            metric=None,
        )
        given = FolderRef(UserFiles(case, "inputs"), "inputs")

        def again(read: Step) -> FolderRef:
            needs = {**read.needs, "inputs": given, "settled": read.needs["inputs"]}
            address = f"{read.address}@{self._cell.reader.name}-{file.stem}"
            return FolderRef(replace(read, case=case, needs=needs, address=address), "outputs")

        own, other = map(again, steps_of([cell.control, cell.actual]))
        return replace(
            cell, case=case, expected=own, control=own, actual=other, empty_folder_check=None
        )

    def _steps(self, cells: Sequence[Cell]) -> dict[Step, Reuse]:
        reads = steps_of(part for cell in cells for part in (cell.expected, cell.actual))
        return with_needs(dict.fromkeys(reads, self._reuse), Reuse.LAST)

    def _keep(self, file: Path) -> str:
        target = self._artifacts / "counterexamples" / f"{self._cell.id}{file.suffix}"
        with file.open("rb") as source, atomic_write(target) as kept:
            shutil.copyfileobj(source, kept)
        return display_path(target)


def _row_errors(
    expected: Mapping[str, Tensor], actual: Mapping[str, Tensor], tolerance: Tolerance, count: int
) -> Array:
    """For each row, from 0 where it agrees to 1 where it is as wrong as any."""
    comparison = compare(expected, actual, tolerance)
    errors = np.zeros(count)
    for name in [*comparison.unlike, *(v.name for v in comparison.values if not v.passes)]:
        wanted, got = expected[name], actual[name]
        is_by_row = wanted.shape[:1] == got.shape[:1] == (count,) and wanted.size and got.size
        if is_by_row and wanted.dtype == got.dtype and wanted.shape[2:] == got.shape[2:]:
            distances = _distances(name, wanted, got, tolerance)
            errors = np.maximum(errors, distances / (distances.max() or 1))
    # What is of no one row, such as a dtype, shows in any.
    return errors if errors.any() or comparison.matches else np.ones(count)


def _distances(name: str, wanted: Tensor, got: Tensor, tolerance: Tolerance) -> Array:
    one, other = (next(t.chunks(t.size)).reshape(t.shape[0], -1) for t in (wanted, got))
    # Rows of tokens are padded to the longest, which may be longer on one side.
    width = min(one.shape[1], other.shape[1])
    one, other = one[:, :width], other[:, :width]
    differs = (one != other) & ((one == one) | (other == other))
    if allowed := allowance(name, wanted, tolerance):
        with np.errstate(all="ignore"):
            excess = abs(other - one).astype(float) - allowed.at(abs(one))
        worst = excess.max(where=np.isfinite(excess), initial=0) or 1
        differs = np.where(differs, np.where(np.isfinite(excess), excess.clip(0), worst), 0)
    distances: Array = differs.max(axis=1).astype(float)
    return distances
