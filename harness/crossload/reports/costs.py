"""Puts a cell's costs into words."""

import statistics
from collections.abc import Callable, Sequence

from crossload.core.results import Result


def describe_costs(result: Result) -> list[str]:
    """A line for each cost, with each side's median and its range over the rounds."""
    if not (costs := result.costs):
        return []
    kinds = (
        ("latency", costs.latency_seconds, _duration),
        ("load time", costs.load_seconds, _duration),
        ("peak memory", costs.peak_bytes, _size),
    )
    return [
        f"{name} {_spread(samples.writer, show)} -> {_spread(samples.reader, show)}"
        for name, samples, show in kinds
    ]


def _spread(values: Sequence[float], show: Callable[[float], str]) -> str:
    return f"{show(statistics.median(values))} ({show(min(values))} to {show(max(values))})"


def _duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def _size(count: float) -> str:
    return f"{count / 2**20:,.0f} MiB"
