"""Puts into words what a result means: its metric, its effect and its cause."""

import shlex
from itertools import zip_longest

from crossload.core.findings import Effect, Metric
from crossload.core.results import Result


def describe_metric(metric: Metric) -> str:
    """With as many digits as it takes to tell the two sides apart."""
    sides = metric.writer, metric.reader
    for digits in range(4, 9):
        before, after = ("none" if value is None else f"{value:.{digits}g}" for value in sides)
        if before != after:
            return f"{metric.name} {before} -> {after}"
    shown = "none" if metric.writer is None else f"{metric.writer:.4g}"
    return f"{metric.name} {shown} on both sides"


def list_changes(result: Result) -> list[str]:
    """What a mismatch leads with. It holds no value of a row."""
    if not result.effect:
        return []
    return [*([describe_metric(result.metric)] if result.metric else []), *result.effect.changes]


def list_rows(effect: Effect | None, with_values: bool = True) -> list[str]:
    if not effect or not effect.rows:
        return []
    lines = [f"worst rows, counted from 0: {', '.join(map(str, effect.rows))}"]
    for row, values in zip_longest(effect.rows, effect.values if with_values else ()):
        if values:
            cells = (f"{name}={value}" for name, value in values.items())
            lines.append(f"  row {row}: {', '.join(cells)}".replace("\n", "\\n"))
    return lines


def list_causes(result: Result) -> list[str]:
    lines = []
    if cause := result.cause:
        lines.append(f"cause: {cause.change}")
        if cause.setting:
            lines.append(f"verified: it matches again with {cause.setting}")
    if result.counterexample:
        replay = shlex.join(["--inputs", result.counterexample])
        lines.append(f"one small probe shows it; replay that with {replay}")
    return lines
