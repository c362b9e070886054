"""What it costs to serve a model on each side of a cell."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Samples:
    """One figure for each round, on each side. In a round the two run one after the other."""

    writer: Sequence[float]
    reader: Sequence[float]


@dataclass(frozen=True)
class Costs:
    load_seconds: Samples
    latency_seconds: Samples
    peak_bytes: Samples

    @property
    def slowdown(self) -> float:
        """The reader's latency over the writer's, by the kinder of two measures.

        A busy machine slows some rounds, which the best of each side passes over. One that grows
        busier slows both sides, which the ratio within each round cancels.
        """
        writer, reader = self.latency_seconds.writer, self.latency_seconds.reader
        by_round = statistics.median(new / old for old, new in zip(writer, reader, strict=True))
        return min(by_round, min(reader) / min(writer))
