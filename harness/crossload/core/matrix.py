"""What a matrix.yaml says, as plain frozen values."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from types import MappingProxyType

from packaging.version import Version

from crossload.core.sources import Generated, InputFile, Model, Source
from crossload.core.suites import Member, SuiteChoice
from crossload.core.verdicts import Verdict
from crossload.core.waivers import Waiver
from crossload.util.hashing import hash_value

MAX_CELLS = 200_000
CUSTOM = "custom"
CPU = "cpu"
CUDA = "cuda"


@dataclass(frozen=True)
class Settings:
    """How a framework runs a model. Each is left to the framework where it is None."""

    device: str = CPU
    onednn: bool | None = None
    # The level of graph optimisation.
    optimization: str | None = None
    precision: str | None = None

    @property
    def request(self) -> dict[str, object]:
        """The settings that ask for something, as a worker is told them."""
        return {name: value for name, value in vars(self).items() if value not in (None, CPU)}


@dataclass(frozen=True, eq=False)
class PublishedArtifact:
    """A published artifact."""

    case: str
    format: str
    writer: str
    id: str
    # The SHA-256 of each.
    files: Mapping[str, str] = field(default_factory=dict)
    control: Verdict | None = None
    # The one whose version a range is held to.
    package: str = ""
    versions: Mapping[str, str] = field(default_factory=dict)
    # How to load a user's own model: its file's `name`, and its case's options. It is empty for a
    # recipe's model, and None where 0.1.0 published it and did not say.
    model: Mapping[str, object] | None = None
    # Why it cannot be used.
    damage: str | None = None

    @property
    def digest(self) -> str:
        return hash_value(self.files or self.id)


@dataclass(frozen=True)
class Commit:
    # As the matrix names it.
    ref: str
    id: str
    # The repository's folder.
    top: Path


@dataclass(frozen=True, eq=False)
class Environment:
    """A Python version and the packages that are asked for. Its lock says which are installed."""

    name: str
    python: str
    # The user named no Python, so another is taken if the pins have no wheels for this one.
    python_is_open: bool = False
    # It comes from the user's matrix or requirements file, and is no mere default.
    python_is_users: bool = False
    packages: tuple[str, ...] = ()
    conda: tuple[str, ...] = ()
    # Local wheels and projects.
    paths: tuple[Path, ...] = ()
    requirements: Path | None = None
    # Installed as well, and at their pinned versions if all else allows it.
    companions: tuple[str, ...] = ()
    family: str | None = None
    # The frameworks and packages that it names, the first one first, each with its pin if any.
    declared: Mapping[str, Version | None] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)
    memory: int | None = None
    # Why this machine cannot run it.
    unavailable: str | None = None
    settings: Settings = Settings()
    # The environment whose packages it runs, if it differs from that one only in its settings.
    variant_of: str | None = None
    # For one that exists already, as they were written. With both, the first is in the second.
    interpreter: str | None = None
    image: str | None = None
    # For one that `bisect` makes up between two others: what reports call it, the versions to keep
    # where they fit, and the limits to keep to where they do not.
    trial_label: str | None = None
    preferred: Mapping[str, str] = field(default_factory=dict)
    bounds: tuple[str, ...] = ()
    # Where to download from, besides what its requirements file says.
    index_options: tuple[str, ...] = ()
    # The requirements of a project's lock that hold whatever other packages ask for.
    overrides: tuple[str, ...] = ()
    # Its requirements come from a project's lock, which lists all that production has.
    is_whole: bool = False
    # Where its requirements, and its cases' models and code, are taken from.
    commit: Commit | None = None
    # For one with `from`: the environment whose lock it starts from, and the packages that it names
    # itself. It declares the baseline's as well, with no pin, since its own may force them.
    baseline: "Environment | None" = None
    changes: tuple[str, ...] = ()
    # Those whose members it runs. Its workers import them once, with the frameworks.
    suites: tuple[str, ...] = ()

    @property
    def named(self) -> tuple[str, ...]:
        """The packages that it declares, without those that it has from its baseline."""
        return self.changes if self.baseline else tuple(self.declared)

    @property
    def lock_name(self) -> str:
        return self.variant_of or self.name

    @property
    def exists(self) -> bool:
        """It is the user's own, and so is neither locked nor built."""
        return bool(self.interpreter or self.image)

    @property
    def needs_gpu(self) -> bool:
        return self.settings.device == CUDA


@dataclass(frozen=True, eq=False)
class PublishedWriter:
    """A writer that is known only by what it published."""

    name: str
    artifact: PublishedArtifact
    # The package that its direction is told by.
    declared: Mapping[str, Version | None]
    family = None
    settings = Settings()


class Golden:
    """Stands for the writer of golden outputs, of which nothing is known."""

    name = "expected"
    family = None
    declared: Mapping[str, Version | None] = MappingProxyType({})
    settings = Settings()


EXPECTED = Golden()
# Steps run only in the first kind.
Writer = Environment | PublishedWriter | Golden


@dataclass(frozen=True, eq=False)
class Tolerance:
    """The user's tolerances. Where one is None, the default for the output's dtype holds."""

    rtol: float | None = None
    atol: float | None = None
    outputs: Mapping[str, "Tolerance"] = field(default_factory=dict)
    # From `defaults:`, where it may name outputs that only some cases have.
    shared: bool = False
    # Measures that take the place of rtol and atol.
    top_k: int | None = None
    cosine: float | None = None
    shape_only: bool = False
    # The share of values, or of rows, that may fail.
    outside: float | None = None
    # The rtol and atol below which no default goes.
    floor: tuple[float, float] = (0.0, 0.0)

    def of(self, name: str) -> "Tolerance":
        """An output's own settings, which hold for the same output of the probes too."""
        plain = re.sub(r"^probes(-[a-z-]+)?\.", "", name)
        return self.outputs.get(name) or self.outputs.get(plain) or Tolerance()


@dataclass(frozen=True)
class Link:
    """What a converted model calls one of the original's tensors."""

    name: str
    # For each of its axes, the original's. Empty if they are in the same order.
    transpose: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Conversion:
    """One step of `convert:`, at one value of each axis."""

    to: str
    # None for wherever the step before it ran.
    environment: Environment | None
    location: str
    options: Mapping[str, str | int | bool]
    # The recipe's function that converts, if it is no built-in converter.
    using: str | None
    shapes: Mapping[str, tuple[int, ...]]
    # The user's own mapping, by the original's names.
    inputs: Mapping[str, Link]
    outputs: Mapping[str, Link]
    # For the converter's command line.
    flags: tuple[str, ...]
    tolerance: Tolerance | None

    @property
    def request(self) -> dict[str, object]:
        """All that decides its result, as a worker is told it."""
        links = {
            side: [[name, link.name, link.transpose] for name, link in mapping.items()]
            for side, mapping in (("inputs", self.inputs), ("outputs", self.outputs))
        }
        names = ("to", "options", "using", "shapes", "flags")
        return {name: getattr(self, name) for name in names} | links


Route = tuple[Conversion, ...]


@dataclass(frozen=True, eq=False)
class Scenario:
    """One entry of `cache:`: what happens between a cold run and a warm one."""

    name: str
    # The warm run's own.
    variables: Mapping[str, str] = field(default_factory=dict)
    # That of a second model.
    recipe: Path | None = None


@dataclass(frozen=True)
class Code:
    """The user's files that a step can see."""

    # The matrix's folder, which a step's working directory mirrors.
    root: Path
    recipe: Path | None
    modules: tuple[Path, ...] = ()
    files: tuple[Path, ...] = ()
    # The top-level module or package of the function that `serve` names. It is among `files` too.
    service: Path | None = None

    @property
    def scripts(self) -> list[Path]:
        """Those that can import the modules beside them."""
        found = [path for path in (self.recipe, *self.modules) if path and path.suffix == ".py"]
        return [*found, self.service] if self.service else found


@dataclass(frozen=True)
class Served:
    """The model and the code that an environment runs."""

    model: Model | None
    code: Code
    # In words, what should have come from its commit, and did not.
    left_out: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Case:
    """One entry of `cases:`, one model that its glob matched, or one member of its suite.

    It says where a model comes from (a recipe's `code`, or the user's `source`), what it is fed,
    and which environments write and read it. Planning turns it into cells.
    """

    name: str
    code: Code
    formats: tuple[str, ...]
    writers: tuple[Environment, ...]
    readers: tuple[Environment, ...]
    # Readers that were named exactly, and so are planned in either direction.
    named_readers: tuple[str, ...]
    rollback: bool
    tolerance: Tolerance
    timeout: float
    seed: int
    location: str
    # Where the user's own model is, and what is found there once it has been fetched.
    source: Source | None = None
    model: Model | None = None
    # By name. One that has none is under "".
    inputs: Mapping[str, InputFile | Generated] = field(default_factory=dict)
    expected: Source | None = None
    # How to load and call the model: `outputs`, `cast`, `call`, `serve`, `labels`, `probe`, and its
    # format's options.
    options: Mapping[str, str | int | list[str]] = field(default_factory=dict)
    # What to measure against its `labels`. With None, that goes by the outputs.
    metric: str | None = None
    routes: tuple[Route, ...] = ()
    # Why it is not run, and the verdict that its cells then have.
    skip: str | None = None
    skip_verdict: Verdict = Verdict.SKIPPED
    # What its glob matched besides models.
    passed_over: tuple[Path, ...] = ()
    served: Mapping[Commit, Served] = field(default_factory=dict)
    # False where nothing can say what is right, so that running is all that is tried.
    has_reference: bool = True
    # Let a GPU multiply float32 values with ten bits of each.
    tf32: bool = False
    scenarios: tuple[Scenario, ...] = ()
    # The ranges under `writers: {stored: ...}`, and the writers that the store has in them.
    stored: tuple[str, ...] = ()
    stored_writers: tuple[PublishedWriter, ...] = ()
    # A suite stands for its members until its writers have listed them.
    suite: SuiteChoice | None = None
    member: Member | None = None

    def served_in(self, side: Writer) -> Served:
        if isinstance(side, Environment) and side.commit in self.served:
            assert side.commit
            return self.served[side.commit]
        return Served(self.model, self.code)

    @property
    def has_own_loading(self) -> bool:
        """The user's code may load the model, and so may fail to."""
        return bool(self.code.recipe) or "serve" in self.options

    @property
    def is_listed(self) -> bool:
        """Whether its cells are all known, which may take a download, the store or a writer."""
        if self.suite:
            return False
        return bool(self.stored_writers or not self.stored) and bool(self.model or not self.source)

    def could_have(self, pattern: str) -> bool:
        """Whether a glob could match the id of one of its cells."""
        start = re.split(r"[*?[]", pattern)[0]
        prefixes = [f"{self.name}/", *([f"{self.name}-"] if self.suite else [])]
        return any(
            start.startswith(own) or (start != pattern and own.startswith(start))
            for own in prefixes
        )

    def answers_to(self, pattern: str) -> bool:
        """Whether `--case` could mean it. A suite's name means all of its members."""
        names = [self.name, *([self.member.parent] if self.member else [])]
        is_named = any(fnmatchcase(name, pattern) for name in names)
        return is_named or bool(self.suite and self.could_have(pattern))

    @property
    def most_cells(self) -> int:
        artifacts = len(self.scenarios or self.formats or [None]) * len(self.writers)
        return (
            (artifacts + len(self.stored_writers) or 1)
            * (len(self.routes) or 1)
            * len(self.readers)
        )


@dataclass(frozen=True)
class Matrix:
    path: Path
    environments: tuple[Environment, ...]
    cases: tuple[Case, ...]
    known: tuple[Waiver, ...]
    # An s3:// URL, or a folder.
    store: str | None = None
