"""What a result says besides its verdict: whether a difference matters, and what it rests on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

METRICS = ("accuracy", "auc", "log-loss", "rmse", "mae")
# With a smaller share than this, a match says too little of the model.
_LOW_COVERAGE = 0.25


@dataclass(frozen=True)
class Coverage:
    """How much of a model the rows reached."""

    unit: str
    reached: int
    of: int

    @property
    def is_low(self) -> bool:
        return self.reached < _LOW_COVERAGE * self.of

    def __str__(self) -> str:
        return f"{self.reached:,} of {self.of:,} {self.unit}"


@dataclass(frozen=True)
class Metric:
    """The team's own measure of a model, on each side. None where a side's outputs give none."""

    name: str
    writer: float | None
    reader: float | None


@dataclass(frozen=True)
class Effect:
    """What a mismatch means, in the model's terms."""

    # Sentences such as "12 of 300 rows change their class". They quote no value of a row.
    changes: Sequence[str] = ()
    # The rows that changed most, counted from 0, the worst first.
    rows: Sequence[int] = ()
    # The inputs of those rows, as text by column. Only where they were asked for.
    values: Sequence[Mapping[str, str]] = ()


@dataclass(frozen=True)
class Cause:
    """A known change that explains a break."""

    change: str
    # The setting that gives the old behaviour, if the cell matched with it.
    setting: str | None = None
