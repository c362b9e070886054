"""The engine's values: steps that make folders of files, and cells that compare two of them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from crossload.core.matrix import (
    Case,
    Code,
    Environment,
    PublishedArtifact,
    Tolerance,
    Writer,
)
from crossload.core.sources import Model
from crossload.core.suites import Member
from crossload.core.tasks import Action, CacheRun, Convert, Read, Resave, Task


class Direction(StrEnum):
    SAME = "same"
    UPGRADE = "upgrade"
    ROLLBACK = "rollback"
    CROSS = "cross"


class CacheExpectation(StrEnum):
    """What a run must find in its compile cache."""

    HIT = "hit"
    MISS = "miss"
    EITHER = "either"


@dataclass(frozen=True, eq=False)
class Step:
    """One task in one environment, which is the unit that is run, keyed and stored.

    It names the folders that it `needs`, from other steps or from the user, so steps form a graph.
    Cells share steps: a model is written once, however many readers it has.
    """

    task: Task
    environment: Environment
    case: Case
    # That of the model which it is given, or which it saves.
    format: str
    # Where its outcome is stored, and what it is called in progress reports.
    address: str
    needs: Mapping[str, "FolderRef"] = field(default_factory=dict)

    @property
    def action(self) -> Action:
        return self.task.action

    @property
    def origin(self) -> "Model | PublishedArtifact | None":
        """The user's own model or the published artifact that it works on, or comes from."""
        if (part := self.needs.get("model")) is None:
            inputs = self.needs.get("inputs")
            published = inputs and isinstance(inputs.source, UserFiles) and inputs.source.record
            return published or self.case.served_in(self.environment).model
        if isinstance(part.source, Step):
            return part.source.origin
        return part.source.record or part.source.model

    @property
    def takes_resaved(self) -> bool:
        source = self.needs["model"].source if "model" in self.needs else None
        return isinstance(source, Step) and isinstance(source.task, Resave)

    @property
    def settings(self) -> dict[str, object]:
        """How the model is to be run. A worker must say that it did all of this."""
        asked = self.environment.settings.request
        return asked | {"tf32": True} if self.case.tf32 and self.environment.needs_gpu else asked

    @property
    def takes_converted(self) -> bool:
        return "feed" in self.needs

    @property
    def code(self) -> Code:
        """A converted model stands alone: its readers need not have the recipe's framework."""
        if isinstance(self.task, CacheRun):
            return self.task.code
        uses_recipe = isinstance(self.task, Convert) and self.task.conversion.using
        if self.takes_converted and not uses_recipe:
            return Code(self.case.code.root, None)
        return self.case.served_in(self.environment).code

    @property
    def member(self) -> Member | None:
        """The member of a suite that is its recipe."""
        return None if self.takes_converted else self.case.member

    @property
    def is_control(self) -> bool:
        """A writer's plain read of what it wrote."""
        source = self.needs["inputs"].source if "inputs" in self.needs else None
        is_own = isinstance(source, Step) and source.environment is self.environment
        return is_own and self.task == Read() and not self.takes_converted

    @property
    def is_empty_folder_check(self) -> bool:
        return isinstance(self.task, Read) and self.task.empty_folder_check


@dataclass(frozen=True)
class UserFiles:
    """What the user brings in place of a step: a case's model, inputs or golden outputs."""

    case: Case
    folder: str
    # Or else, a published artifact, which has all three.
    record: PublishedArtifact | None = None
    # For the folder `model`: the working tree's, or a commit's.
    model: Model | None = None


@dataclass(frozen=True)
class FolderRef:
    """One folder of a bundle: model, inputs, outputs, cache, or the feed of a converted model."""

    source: Step | UserFiles
    folder: str


@dataclass(frozen=True)
class CacheRule:
    """What a cell asks of a compile cache, besides the right numbers from its warm run."""

    cold: Step
    # What the cold run must give.
    baseline: FolderRef
    warm: CacheExpectation
    # The warm run is changed in a way that must show in its outputs.
    altered: bool


@dataclass(frozen=True, eq=False)
class Cell:
    """One saved model in one reader, which is the unit that gets a verdict.

    It runs nothing itself. It points to two folders of outputs, `expected` and `actual`, and to
    the further reads that say whether a comparison of the two can be trusted.
    """

    case: Case
    # What the writer saved, or `cache`.
    saved_format: str
    writer: Writer
    reader: Environment
    direction: Direction
    expected: FolderRef
    actual: FolderRef
    # The outputs of the writer when it reads its own artifact.
    control: FolderRef | None
    # Those of a recipe's load() when it is given an empty folder.
    empty_folder_check: FolderRef | None
    tolerance: Tolerance
    # Those that the model goes through before it is read.
    conversions: tuple[Step, ...] = ()
    cache: CacheRule | None = None
    # As its id has them: the conversions, as in `+onnx,opset=13`, or a compile cache's scenario.
    route: str = ""

    @property
    def format(self) -> str:
        return f"{self.saved_format}{'.' if self.cache else ''}{self.route}"

    @property
    def environments(self) -> list[Environment]:
        """Its writer, if that runs here, and its reader."""
        return [side for side in (self.writer, self.reader) if isinstance(side, Environment)]

    @property
    def skip(self) -> str | None:
        """Why it is not run."""
        member = self.case.member
        own = member.why_skipped(self.writer.name, self.saved_format) if member else None
        return self.case.skip or own

    @property
    def is_control(self) -> bool:
        """Its writer reads its own artifact."""
        return self.actual == self.control

    @property
    def is_converted(self) -> bool:
        """To a format that is only for inference."""
        return any(isinstance(step.task, Convert) for step in self.conversions)

    @property
    def written(self) -> list[Step]:
        """Its steps that belong to the writer."""
        if self.cache:
            cold = self.cache.cold
            return [*steps_of([*cold.needs.values(), self.cache.baseline]), cold]
        if not isinstance(self.writer, Environment):
            return []
        return steps_of([self.expected, self.control, self.empty_folder_check])

    @property
    def made(self) -> list[Step]:
        """Its steps that make the model which the reader gets."""
        return [*steps_of([self.expected]), *self.conversions]

    @property
    def read(self) -> list[Step]:
        """Its steps that belong to the reader."""
        if self.cache and self.expected != self.cache.baseline:
            return steps_of([self.expected, self.actual])
        if isinstance(self.writer, Environment):
            return steps_of([self.actual])
        # With no writer to do it, each reader is also tried on an empty folder.
        return steps_of([self.actual, self.empty_folder_check])

    @property
    def artifact_id(self) -> str:
        return f"{self.case.name}/{self.format}/{self.writer.name}"

    @cached_property
    def id(self) -> str:
        return f"{self.artifact_id}/{self.reader.name}"


def steps_of(parts: Iterable[FolderRef | None]) -> list[Step]:
    return [part.source for part in parts if part and isinstance(part.source, Step)]


def with_own_model(
    case: Case, environment: Environment, format_name: str, given: Mapping[str, FolderRef]
) -> tuple[str, Mapping[str, FolderRef]]:
    """The format and the needs of a step there. With `ref`, it has another model than the rest."""
    own = case.served_in(environment).model
    source = given["model"].source
    if isinstance(source, UserFiles) and source.record:
        return format_name, given
    if own is None:
        return format_name, given
    if own == (source.origin if isinstance(source, Step) else source.model):
        return own.format, given
    return own.format, {**given, "model": FolderRef(UserFiles(case, "model", model=own), "model")}
