"""What a case says of its model, inputs and golden outputs, as plain frozen values."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from crossload.util.errors import UnreadableError, UsageError
from crossload.util.printable import listing

# The most that a case's inputs can hold, once they are arrays.
MAX_INPUT_BYTES = 2 << 30
# The most that a table of text can hold.
MAX_TEXT_BYTES = 32 << 20
# In a folder of inputs: the files that each environment decodes, and what the writer settled.
RAW = "raw"
SETTLED = ("decoding.json", "choices.json")
# There too: the further batches that the writer made up, and the most that they can hold.
PROBES = "probes"
MAX_PROBE_BYTES = 1 << 30
COLUMN_TYPES = ("string", "category", "number", "date")
# Each generator's dtype, and its parameters with their defaults.
GENERATORS: dict[str, tuple[str, dict[str, float]]] = {
    "uniform": ("float32", {"low": 0, "high": 1}),
    "normal": ("float32", {"mean": 0, "std": 1}),
    "pixels": ("float32", {}),
    "ramp": ("float32", {"start": 1, "step": 1}),
    "integers": ("int64", {"low": 0, "high": 10}),
    "constant": ("float32", {"value": 1}),
}


@dataclass(frozen=True)
class Download:
    url: str
    # Both are empty for what is in S3 or on a hub, which says itself when that changes.
    algorithm: str
    digest: str


def origin_of(text: str) -> Path | Download:
    return Download(text, "", "") if text.startswith("s3://") else Path(text).absolute()


@dataclass(frozen=True)
class Source:
    origin: Path | Download
    # The matrix's file and line, for messages.
    location: str
    # A path inside the archive.
    inner: str = ""
    # False for a model that is a zip or tar file itself.
    unpack: bool = True

    @contextmanager
    def reading(self) -> Iterator[None]:
        """What is wrong with the file is the user's to mend, so it is said with its line."""
        try:
            yield
        except UnreadableError as error:
            raise UsageError(f"{self.location}: {error}") from error


@dataclass(frozen=True)
class Model:
    format: str
    # The file or folder that is loaded.
    path: Path
    # Those that it cannot be loaded without, all below its parent folder.
    beside: tuple[Path, ...] = ()
    # Other models that it is built on, such as an adapter's base, each with the name that it is
    # given beside it.
    bases: tuple[tuple[str, Path], ...] = ()
    # The other files in the folder or archive that was named, which could be models too.
    passed_over: tuple[str, ...] = ()

    @property
    def left_out(self) -> str:
        return f"{listing(self.passed_over)}: of that folder, only {self.path.name} is run"


@dataclass(frozen=True)
class TableSettings:
    """Each is worked out from the file where it is None."""

    delimiter: str | None = None
    decimal: str | None = None
    # The header's line.
    header: int | None = None
    dates: str | None = None
    encoding: str = "utf-8-sig"
    columns: Mapping[str, str] = field(default_factory=dict)
    # For the columns that list theirs, in the order of their codes.
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    drop: tuple[str, ...] = ()


@dataclass(frozen=True)
class ImageSettings:
    """Each has the model's own default where it is None."""

    # The shorter side, or height and width.
    resize: tuple[int, ...] | None = None
    crop: tuple[int, ...] | None = None
    layout: str | None = None
    colour: str | None = None
    offset: tuple[float, ...] | None = None
    scale: tuple[float, ...] | None = None
    dtype: str | None = None


@dataclass(frozen=True)
class InputFile:
    source: Source
    table: TableSettings = TableSettings()
    images: ImageSettings = ImageSettings()


@dataclass(frozen=True)
class Generated:
    kind: str
    shape: tuple[int, ...]
    dtype: str
    parameters: Mapping[str, float]
