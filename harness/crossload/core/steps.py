"""The engine's values: steps that make bundles of files, and cells that compare two of them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from crossload.core.matrix import Case, Code, Conversion, Environment, Record, Tolerance
from crossload.core.sources import Model
from crossload.core.verdicts import Verdict
from crossload.util.hashing import hash_value


class Action(StrEnum):
    WRITE = "write"
    CONVERT = "convert"
    READ = "read"


class Direction(StrEnum):
    SAME = "same"
    UPGRADE = "upgrade"
    ROLLBACK = "rollback"
    CROSS = "cross"


class Lookup(StrEnum):
    """What a run must find in its compile cache."""

    HIT = "hit"
    MISS = "miss"
    EITHER = "either"


@dataclass(frozen=True)
class Launch:
    """A run of recipes in a new interpreter, with the compile cache on or off."""

    code: Code
    cached: bool = False
    # The recipes' names, if there are several, in the order that they run.
    order: tuple[str, ...] = ()
    # The scenario that changes something in this run.
    change: str = ""
    variables: tuple[tuple[str, str], ...] = ()
    # As a scheduler, a server and a worker.
    distributed: bool = False

    @property
    def request(self) -> dict[str, object]:
        """All that decides its result besides its code, as a worker is told it."""
        return {name: value for name, value in vars(self).items() if name != "code"}


@dataclass(frozen=True)
class Probe:
    """A read that `explain` makes. It does not resume training."""

    label: str
    # Also keep each layer's outputs, and the weights.
    layers: bool = False
    # Build the model anew, and load nothing.
    rebuilt: bool = False
    # Other than 0, it gives inference another seed.
    seed: int = 0


@dataclass(frozen=True)
class Resave:
    """Load a model and save it again, in this format."""

    to: str
    # Drop the arguments that a Keras layer no longer takes.
    tidy: bool = False


@dataclass(frozen=True, eq=False)
class Step:
    action: Action
    environment: Environment
    case: Case
    format: str
    # Where its outcome is stored, and what it is called in progress reports.
    address: str
    needs: Mapping[str, "Part"] = field(default_factory=dict)
    # What it makes of a model in `format`.
    conversion: Conversion | None = None
    # A read that also measures how long inference takes.
    timed: bool = False
    launch: Launch | None = None
    probe: Probe | None = None
    resave: Resave | None = None

    @property
    def extras(self) -> dict[str, object]:
        """What sets it apart from a plain step, as a worker is told it. Each is None if unused."""
        return {
            "conversion": self.conversion and self.conversion.request,
            "launch": self.launch and self.launch.request,
            "probe": self.probe and vars(self.probe),
            "resave": self.resave and vars(self.resave),
        }

    @property
    def origin(self) -> "Model | Record | None":
        """The user's own model or the published artifact that it works on, or comes from."""
        if (part := self.needs.get("model")) is None:
            inputs = self.needs.get("inputs")
            published = inputs and isinstance(inputs.source, Supply) and inputs.source.record
            return published or self.case.served_in(self.environment).model
        if isinstance(part.source, Step):
            return part.source.origin
        return part.source.record or part.source.model

    @property
    def takes_resaved(self) -> bool:
        source = self.needs["model"].source if "model" in self.needs else None
        return isinstance(source, Step) and source.resave is not None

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
        if self.launch:
            return self.launch.code
        alone = self.takes_converted and not (self.conversion and self.conversion.using)
        own = self.case.served_in(self.environment).code
        return Code(self.case.code.root, None) if alone else own

    @property
    def is_decoy(self) -> bool:
        """A read that is given no model, and so must not match."""
        return self.action is Action.READ and "model" not in self.needs and not self.launch


@dataclass(frozen=True)
class Supply:
    """What the user brings in place of a step: a case's model, inputs or golden outputs."""

    case: Case
    folder: str
    # Or else, a published artifact, which has all three.
    record: Record | None = None
    # For the folder `model`: the working tree's, or a commit's.
    model: Model | None = None


@dataclass(frozen=True)
class Part:
    """One folder of a bundle: model, inputs, outputs, cache, or the feed of a converted model."""

    source: Step | Supply
    folder: str


@dataclass(frozen=True)
class CacheRule:
    """What a cell asks of a compile cache, besides the right numbers from its warm run."""

    cold: Step
    # What the cold run must give.
    baseline: Part
    warm: Lookup
    # The warm run is changed in a way that must show in its outputs.
    altered: bool


@dataclass(frozen=True, eq=False)
class Cell:
    case: Case
    format: str
    writer: Environment
    reader: Environment
    direction: Direction
    expected: Part
    actual: Part
    # The outputs of the writer when it reads its own artifact.
    control: Part | None
    # Those of a recipe's load() when it is given an empty folder.
    decoy: Part | None
    tolerance: Tolerance
    # Those that the model goes through before it is read.
    conversions: tuple[Step, ...] = ()
    cache: CacheRule | None = None

    @property
    def is_control(self) -> bool:
        """Its writer reads its own artifact."""
        return self.actual == self.control

    @property
    def is_converted(self) -> bool:
        """To a format that is only for inference."""
        return any(step.conversion for step in self.conversions)

    @property
    def written(self) -> list[Step]:
        """Its steps that belong to the writer."""
        if self.cache:
            cold = self.cache.cold
            return [*steps_of([*cold.needs.values(), self.cache.baseline]), cold]
        if not self.writer.runs:
            return []
        return steps_of([self.expected, self.control, self.decoy])

    @property
    def made(self) -> list[Step]:
        """Its steps that make the model which the reader gets."""
        return [*steps_of([self.expected]), *self.conversions]

    @property
    def read(self) -> list[Step]:
        """Its steps that belong to the reader."""
        if self.cache and self.expected != self.cache.baseline:
            return steps_of([self.expected, self.actual])
        # Golden outputs have no writer, so each reader is also tried on an empty folder.
        return steps_of([self.actual, None if self.writer.runs else self.decoy])

    @property
    def id(self) -> str:
        return f"{self.case.name}/{self.format}/{self.writer.name}/{self.reader.name}"


@dataclass(frozen=True)
class Bundle:
    """Files that never change, each with its hash."""

    folder: Path
    files: Mapping[str, str]

    @property
    def digest(self) -> str:
        return hash_value(self.files)


@dataclass(frozen=True)
class Fault:
    verdict: Verdict
    message: str
    # The machine was at fault, so it says nothing about the next try.
    transient: bool = False
    # The message without anything of the inputs, where it could hold some.
    quotable: str | None = None


@dataclass(frozen=True)
class Lookups:
    """What a framework said of its compile cache, in one process."""

    # Its role in distributed training, if it has one.
    role: str
    hits: int
    misses: int
    # How many entries in the cache folder were its own when it ended.
    entries: int
    # To build and call the model, which is when it is compiled.
    seconds: float


@dataclass(frozen=True)
class Trace:
    """What a step ran and loaded."""

    # The entry points that it called, and on how many rows.
    ran: Sequence[str] = ()
    rows: int | None = None
    # The distributions that it imported.
    loaded: Sequence[str] = ()
    # In words, what was done for the model or was not run, and why a match would mean little.
    left_out: Sequence[str] = ()
    weaknesses: Sequence[str] = ()
    # It imported that module of setuptools.
    pkg_resources: bool = False


@dataclass(frozen=True)
class Evidence:
    """What a step said of itself, whatever came of it."""

    warnings: tuple[str, ...] = ()
    # It made up its inputs, from the model's signature.
    synthetic: bool = False
    # What ran the model, where its format leaves that open.
    backend: str | None = None
    # Seconds for one inference, if it was timed.
    latency: float | None = None
    # The GPU that it ran on, and the versions of its driver, CUDA and cuDNN.
    device: Mapping[str, str] | None = None
    cache: tuple[Lookups, ...] = ()
    # None if it died, or was run by 0.1.0.
    trace: Trace | None = None


@dataclass(frozen=True)
class Outcome:
    result: Bundle | Fault
    log: str = ""
    seconds: float = 0.0
    cached: bool = False
    evidence: Evidence = Evidence()
    # The hash of the worker that ran it. It is empty for 0.1.0's.
    worker: str | None = None


Outcomes = Mapping[Step | Supply, Outcome]


def steps_of(parts: Iterable[Part | None]) -> list[Step]:
    return [part.source for part in parts if part and isinstance(part.source, Step)]


def with_own_model(
    case: Case, environment: Environment, format_name: str, given: Mapping[str, Part]
) -> tuple[str, Mapping[str, Part]]:
    """The format and the needs of a step there. With `ref`, it has another model than the rest."""
    own, source = case.served_in(environment).model, given["model"].source
    if isinstance(source, Supply) and source.record:
        return format_name, given
    if own is None:
        return format_name, given
    if own == (source.origin if isinstance(source, Step) else source.model):
        return own.format, given
    return own.format, {**given, "model": Part(Supply(case, "model", model=own), "model")}
