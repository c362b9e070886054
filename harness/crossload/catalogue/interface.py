"""What a plugin declares on the host. docs/plugins.md walks through one.

Nothing here imports a framework. A `worker` is the name of a module in the plugin's `worker`
package, which runs inside environments and ends in `HOOKS = ...`.
"""

from argparse import ArgumentParser
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from re import Match
from typing import Literal

from crossload.catalogue.candidate import Candidate
from crossload.core.sources import ImageSettings, Model

API = 1
OptionValues = Mapping[str, str | int | list[str]]


@dataclass
class Provenance:
    """What a model's file records of the environment that wrote it."""

    # The packages that loading it takes, the framework first, each with its version if recorded.
    packages: dict[str, str | None] = field(default_factory=dict)
    python: str | None = None
    # A requirements file that came with it.
    requirements: Path | None = None
    # False where the versions may be those of whoever published it, and so say nothing of a team
    # that names its own environment.
    is_own: bool = True
    # This file holds bytecode, although its format need not.
    holds_bytecode: bool = False

    @property
    def requested(self) -> list[str]:
        return [f"{name}=={v}" if v else name for name, v in self.packages.items()]


@dataclass(frozen=True)
class Option:
    """A key of a case, and a flag of `check`, that applies to a format."""

    name: str
    kind: Literal["text", "list", "number", "boolean"]
    metavar: str
    help: str
    # It only tells `locate` which file is meant, and no worker is given it.
    locates: bool = False


class Migrate(Enum):
    """Whether `migrate` may save a model of the same framework in a format."""

    WHOLE = auto()
    # It loses the model's classes, so it is the last resort.
    SERVING = auto()
    # Nor is a model that is in it saved in another.
    NEVER = auto()


class TakesText(Enum):
    """Whether a format's models take text, so that a .txt file is a line for each row."""

    NEVER = auto()
    # The loaded model's runner says.
    MAYBE = auto()
    ALWAYS = auto()


@dataclass(frozen=True)
class Repair:
    """What `migrate` does with a format's `repair` hook."""

    # The format to save the result in, and what is lost, as in "without its optimizer".
    to: str
    loss: str


@dataclass(frozen=True, kw_only=True)
class Format:
    name: str
    worker: str
    # The name that a recipe's model, or a converted one, is saved under.
    file: str = ""
    # The package that loads it, whose version gives a cell's direction.
    framework: str | None = None
    # What `check` installs besides that, and the packages that can stand in for it.
    needs: Sequence[str] = ()
    other_runtimes: Sequence[str] = ()
    # It can be written without its framework.
    portable: bool = False
    # False where it is only read, as a case's `model:`.
    saves: bool = True
    # It holds only weights, and needs a skeleton.
    weights: bool = False
    # Its `runner` hook is also for a recipe's model, which would otherwise go to its adapter.
    runs_recipes: bool = False
    is_folder: bool = False
    # For a case that has a skeleton(), the model is the file of weights in that folder.
    yields_to_skeleton: bool = False
    # It can hold bytecode, so `check` keeps Python the same on both sides.
    holds_bytecode: bool = False
    # Its loader writes to none of its files, and takes hard links. So a large one is not copied.
    takes_links: bool = False
    image_layout: Literal["NCHW", "NHWC"] = "NCHW"
    takes_text: TakesText = TakesText.NEVER
    options: Sequence[Option] = ()
    # Lists the other models that one is built on, for Model.bases: each a path or a hub's URL.
    bases: Callable[[Model, OptionValues], Mapping[str, Path | str]] | None = None
    # Completes a model with the files that belong to it. It is also given the path that was named.
    locate: Callable[[Model, Path, OptionValues], Model] | None = None
    # Adds what the file records.
    provenance: Callable[[Model, Provenance], None] | None = None
    migrate: Migrate = Migrate.WHOLE
    repair: Repair | None = None
    # In words, how a service loads it, for one whose model `migrate` has put in this format.
    usage: str = ""


@dataclass(frozen=True)
class Recogniser:
    # Gives the format of a file or folder, or None if it is not this plugin's.
    sniff: Callable[[Candidate], str | None]
    # The lowest is asked first: 10 for a magic number, 30 for any pickle, 50 for a mere likeness.
    priority: int = 10


@dataclass(frozen=True, kw_only=True)
class Pickled:
    """A module that a pickle may name. The first that it does name is its framework."""

    module: str
    distribution: str
    priority: int
    # More to search the pickle for, and what adds the first match of each to its provenance.
    patterns: Mapping[str, bytes] = field(default_factory=dict)
    read: Callable[[Mapping[str, Match[bytes]], Provenance], None] | None = None


@dataclass(frozen=True, kw_only=True)
class Adapter:
    name: str
    worker: str
    # It is in use once this module is imported. With none, it gets the models that no other owns.
    module: str | None
    # The lowest is asked first whether it owns a model.
    priority: int = 50


@dataclass(frozen=True, kw_only=True)
class Layers:
    worker: str
    module: str
    # The models that have layers, in words.
    of: str


@dataclass(frozen=True, kw_only=True)
class Converter:
    name: str
    worker: str
    to: str
    # The formats that it takes, and for a model in `custom`, the adapters whose models it takes.
    sources: Sequence[str]
    adapters: Sequence[str] = ()
    # Each is "number", "boolean", "text", or a list of the values that it can have.
    options: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    # It has a command line, to which `flags` adds.
    flags: bool = False


@dataclass(frozen=True, kw_only=True)
class Rewrite:
    """An edit that `migrate` makes to a copy of a file, in the reader. It keeps its format."""

    worker: str
    formats: Sequence[str]
    # A pattern in the cell's message.
    symptom: str
    # In words, as in "lower its IR version".
    what: str


@dataclass(frozen=True, kw_only=True)
class Export:
    """A conversion that `migrate` falls back on. The reader then needs the format's framework."""

    to: str
    # The module of the classes that it takes, and those that no part of the model may come from.
    module: str
    unless: Sequence[str] = ()
    # What is installed beside the writer's packages to convert.
    needs: Sequence[str]
    options: Mapping[str, str | int | bool] = field(default_factory=dict)
    # In words, what a service must do with the result.
    usage: str


@dataclass(frozen=True, kw_only=True)
class CompileCache:
    # It names its folder in a stored cache.
    name: str
    worker: str
    module: str
    # How a recipe comes to compile, in words.
    usage: str


@dataclass(frozen=True, kw_only=True)
class Suite:
    """A framework's whole public surface, for a case's `suite`."""

    name: str
    # A package, all of which counts as its members' recipe. It ends in `HOOKS = SuiteHooks(...)`.
    worker: str
    formats: Sequence[str]
    # What its members cover, in the plural, as in "estimators".
    unit: str
    # What is installed beside the packages of its writers and readers.
    needs: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Command:
    name: str
    summary: str
    add_arguments: Callable[[ArgumentParser], None]
    # As `module:function`, which is imported only to run it. It is given the parsed arguments.
    run: str


@dataclass(frozen=True, kw_only=True)
class KnownChange:
    """A release's change that breaks models. A report names it where a cell shows its symptom."""

    package: str
    # The first release that has it. A cell may cross it in either direction.
    since: str
    what: str
    # A pattern in the cell's message.
    symptom: str
    # What gives the old behaviour: in words, and as a format's options or as variables. It is
    # reported only once the cell has matched with it.
    setting: str | None = None
    options: OptionValues = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)
    # A pattern in the warning that announced it, which is then not quoted for any other symptom.
    warning: str | None = None


@dataclass(frozen=True)
class HubFiles:
    """What a hub's URL stands for."""

    # The URL that will always give the same files.
    pinned: str
    # The model's file or folder, and where each file is on this machine, by its name beside that.
    name: str
    files: Mapping[str, Path]


@dataclass(frozen=True, kw_only=True)
class Plugin:
    """All that crossload knows of one framework, besides the catalogue.toml in its package."""

    api: int
    package: str
    formats: Sequence[Format] = ()
    recognisers: Sequence[Recogniser] = ()
    pickled: Sequence[Pickled] = ()
    adapters: Sequence[Adapter] = ()
    layers: Sequence[Layers] = ()
    converters: Sequence[Converter] = ()
    rewrites: Sequence[Rewrite] = ()
    exports: Sequence[Export] = ()
    caches: Sequence[CompileCache] = ()
    suites: Sequence[Suite] = ()
    commands: Sequence[Command] = ()
    changes: Sequence[KnownChange] = ()
    # By the scheme of its URLs, the `module:function` that fetches from a hub. It gives HubFiles.
    hubs: Mapping[str, str] = field(default_factory=dict)
    # The members that show a .zip file to be a model, and no archive to unpack.
    zip_members: Sequence[str] = ()
    # For a model of several files: a pattern in one's name, and the endings that can take its
    # place to give the main file's. And the endings that complete a bare prefix.
    parts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    prefix_endings: Sequence[str] = ()
    # Imitates the image processor that was saved with a model. It gives None if there is none.
    image_processor: Callable[[Model, ImageSettings], ImageSettings | None] | None = None
    # Environment variables: for every worker, for one on a GPU, and those that take the number
    # of threads or the `onednn` setting.
    variables: Mapping[str, str] = field(default_factory=dict)
    gpu_variables: Mapping[str, str] = field(default_factory=dict)
    thread_variables: Sequence[str] = ()
    onednn_variables: Sequence[str] = ()
    # By variable, a flag that names the folder of a locked nvcc as {}. The user's flags follow it.
    nvcc_flags: Mapping[str, str] = field(default_factory=dict)
    # Patterns: what starts a warning of its native code, and an error that means missing code.
    warning_prefixes: Sequence[str] = ()
    missing_code: Sequence[str] = ()

    @property
    def worker_package(self) -> str:
        return f"{self.package}.worker"
