"""What a run found. Reports know nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from crossload.core.costs import Costs
from crossload.core.findings import Cause, Coverage, Effect, Metric
from crossload.core.outcomes import CacheStats
from crossload.core.scope import Scope
from crossload.core.steps import Cell
from crossload.core.verdicts import Verdict
from crossload.core.waivers import Waiver
from crossload.util.errors import Exit


@dataclass(frozen=True)
class CacheUse:
    """What the framework said in a cold run and a warm one, for each of their processes."""

    cold: Sequence[CacheStats]
    warm: Sequence[CacheStats]

    @property
    def hit(self) -> bool:
        """The warm run found everything in the cache."""
        return any(one.hits for one in self.warm) and not any(one.misses for one in self.warm)

    @property
    def saved(self) -> float | None:
        """In seconds. Several processes spend theirs waiting for each other, and have no figure."""
        if not self.hit or len(self.cold) != 1 or len(self.warm) != 1:
            return None
        return self.cold[0].seconds - self.warm[0].seconds


@dataclass(frozen=True)
class Result:
    cell: Cell
    verdict: Verdict
    message: str = ""
    max_abs: float | None = None
    # The verdict of the writer on its own artifact.
    control: Verdict | None = None
    weak: bool = False
    waiver: Waiver | None = None
    # An entry that would waive it, had it not expired.
    lapsed: Waiver | None = None
    cached: bool = False
    seconds: float = 0.0
    log: str = ""
    # Raised while the reader loaded the model.
    warnings: tuple[str, ...] = ()
    # The inputs were made up, so the model was not tried on real data.
    synthetic: bool = False
    # What each output was held to.
    measures: Mapping[str, str] = field(default_factory=dict)
    # What ran the model, where its format leaves that open.
    backend: str | None = None
    # The GPU that it ran on, and the versions of its driver, CUDA and cuDNN.
    device: Mapping[str, str] | None = None
    cache: CacheUse | None = None
    # How many values are out by each power of ten, and under None not at all. It is a sample.
    errors: Mapping[int | None, int] = field(default_factory=dict)
    # The message without anything of the inputs, where it could hold some.
    quotable: str | None = None
    # The phase of a step that raised, if that is the cause.
    phase: str | None = None
    # For a mismatch, in words, by output. And those outputs that its waivers do not cover.
    differences: Mapping[str, str] = field(default_factory=dict)
    uncovered: tuple[str, ...] = ()
    # The outputs that have an index, where the reference has no record of one.
    unlabelled: tuple[str, ...] = ()
    # Those for which the reference has no values at all.
    unmatched: tuple[str, ...] = ()
    scope: Scope | None = None
    # Its error over the model's own noise floor, if that was measured. On a match it is rounding.
    floor_ratio: float | None = None
    metric: Metric | None = None
    effect: Effect | None = None
    coverage: Coverage | None = None
    cause: Cause | None = None
    costs: Costs | None = None
    # The file with one small probe that shows the break, from the working directory.
    counterexample: str | None = None
    # It is of a suite's member that fails in its own writer, and so is skipped.
    is_set_aside: bool = False

    @property
    def is_rounding(self) -> bool:
        return self.verdict is Verdict.MATCH and self.floor_ratio is not None

    @property
    def is_problem(self) -> bool:
        return (self.verdict.is_failure or self.verdict.is_error) and not self.waiver


@dataclass(frozen=True)
class Report:
    results: Sequence[Result]
    # Entries under `known` whose cells all ran and matched.
    obsolete: Sequence[Waiver]
    # The command that runs a cell again, but for the cell's id.
    rerun: Sequence[str]
    # Those with which `explain` finds a cell.
    flags: Sequence[str] = ()
    # Python's and each package's, by the environment's name.
    versions: Mapping[str, Mapping[str, str | None]] = field(default_factory=dict)
    # The hash of the whole plan, and that of each environment's lock, by which jobs are merged.
    plan: str = ""
    locks: Mapping[str, str] = field(default_factory=dict)
    merged: bool = False
    # The hash of each model that can change under its name, as one in S3 can, by case.
    models: Mapping[str, str] = field(default_factory=dict)
    # What was passed over in making the cells.
    notes: Sequence[str] = ()
    # Why the run does not answer what it was asked, whatever its cells say.
    unanswered: str | None = None

    @cached_property
    def status(self) -> Exit:
        problems = [result.verdict for result in self.results if result.is_problem]
        if self.obsolete or any(verdict.is_failure for verdict in problems):
            return Exit.FAILURE
        if problems or self.unanswered or not any(r.verdict.is_answer for r in self.results):
            return Exit.NO_ANSWER
        return Exit.OK
