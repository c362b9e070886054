"""Says what a mismatch changed in the model's terms, and in which rows. It quotes no value."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from crossload.comparison.compare import Comparison
from crossload.comparison.describe import one_line
from crossload.comparison.movement import Movement, count_lost_neighbours, measure_movement
from crossload.comparison.predictions import holds_labels, is_from_probes
from crossload.core.findings import Effect
from crossload.core.tensors import Tensor

_SCORES = re.compile(r"proba|logit|score", re.IGNORECASE)
_EMBEDDINGS = re.compile(r"embed|pool|hidden|feature|vector|encod", re.IGNORECASE)
_CLASSES = re.compile(r"label|class|predict|(^|\.)output$", re.IGNORECASE)
_TOKENS = re.compile(r"token|ids$|sequence", re.IGNORECASE)
# With no name to go by, narrower rows are taken for the scores of classes.
_EMBEDDING_WIDTH = 32
_MAX_OUTPUTS = 8
_MAX_CHANGES = 6
_MAX_ROWS = 5


@dataclass(frozen=True)
class _Output:
    name: str
    expected: Tensor
    actual: Tensor
    moved: Movement

    @property
    def is_labels(self) -> bool:
        return _holds_classes(self.name, self.expected)

    @property
    def title(self) -> str:
        return one_line(self.name)


def find_effect(comparison: Comparison, rows: int | None = None) -> Effect:
    """`rows` is how many the model was given. Only outputs with as many have rows to point to."""
    pairs = {v.name: (v.expected, v.actual) for v in comparison.values if not v.passes}
    pairs |= comparison.unlike
    names = [name for name, pair in pairs.items() if _can_pair(*pair)]
    names.sort(key=lambda name: (is_from_probes(name), not _holds_classes(name, pairs[name][0])))
    outputs = [_Output(n, *pairs[n], measure_movement(*pairs[n])) for n in names[:_MAX_OUTPUTS]]
    changes = [_reshaped(name, *pair) for name, pair in pairs.items() if name not in names]
    for is_made_up in (False, True):
        own = [output for output in outputs if is_from_probes(output.name) is is_made_up]
        steady = [
            v.expected.shape[0]
            for v in comparison.values
            if not v.outside and is_from_probes(v.name) is is_made_up
            if _holds_classes(v.name, v.expected) and not v.expected.is_incidental
        ]
        lead = "of the probes, " if is_made_up else ""
        changes += (lead + said for said in _describe(own, steady))
    real = [o for o in outputs if o.expected.shape and not is_from_probes(o.name)]
    return Effect(list(dict.fromkeys(changes))[:_MAX_CHANGES], _find_worst_rows(real, rows))


def _holds_classes(name: str, tensor: Tensor) -> bool:
    """One whole number for each row could as well be a count."""
    return holds_labels(name, tensor) and bool(_CLASSES.search(name))


def _can_pair(expected: Tensor, actual: Tensor) -> bool:
    kinds = {expected.stored.kind, actual.stored.kind}
    is_alike = len(kinds) == 1 or kinds <= set("biufc")
    return is_alike and expected.shape == actual.shape and expected.size > 0


def _reshaped(name: str, expected: Tensor, actual: Tensor) -> str:
    name, before, after = one_line(name), expected.shape, actual.shape
    if before == after:
        return f"{name} changes from {expected.dtype} to {actual.dtype}"
    if _TOKENS.search(name) and len(before) == len(after) == 2 and before[0] == after[0]:
        return f"the longest row of {name} goes from {before[1]} tokens to {after[1]}"
    return f"{name} changes its shape from {before} to {after}"


def _describe(outputs: Sequence[_Output], steady: Sequence[int]) -> Iterator[str]:
    """`steady` has the length of each output of labels in which none changed."""
    has_labels = bool(steady) or any(output.is_labels for output in outputs)
    if steady and outputs and not any(output.is_labels for output in outputs):
        yield f"{_share(0, steady[0], 'rows')} change their class"
    for output in outputs:
        is_float = output.expected.stored.kind in "fc" and not output.is_labels
        if not is_float:
            yield _discrete(output)
        elif said := _decisions(output, has_labels):
            yield said
        if said := _shift(output, is_float):
            yield said
        yield from _special_values(output)


def _discrete(output: _Output) -> str:
    moved, tensor = output.moved, output.expected
    rows = _share(moved.rows_changed, len(moved.by_row), "rows")
    if output.is_labels:
        return f"{rows} change their class"
    if _TOKENS.search(output.name):
        noun = "tokens"
    else:
        noun = "texts" if tensor.stored.kind in "SU" else "values"
    where = f", in {rows}" if tensor.size > len(moved.by_row) else ""
    return f"{_share(moved.differing, tensor.size, noun)} of {output.title} differ{where}"


def _decisions(output: _Output, has_labels: bool) -> str | None:
    """What a service would do otherwise, given these floats."""
    shape, moved = output.expected.shape, output.moved
    if not shape or {output.expected.stored.kind, output.actual.stored.kind} != {"f"}:
        return None
    width = output.expected.size // moved.lines
    are_scores = moved.is_probability or bool(_SCORES.search(output.name))
    is_wide = width >= _EMBEDDING_WIDTH or (width > 1 and bool(_EMBEDDINGS.search(output.name)))
    if is_wide and not are_scores:
        return _neighbours(output) if len(shape) == 2 else None
    if has_labels:
        return None
    flips = int(moved.flips.sum())
    if moved.lines > shape[0]:
        said = f"{_share(flips, moved.lines, 'positions')} of {output.title}"
        return f"{said} change their top token or class" if are_scores and width > 1 else None
    rows = _share(flips, shape[0], "rows")
    if width == 1:
        return f"{rows} change their class, at a threshold of 0.5" if moved.is_probability else None
    return f"{rows} change their top class" + ("" if are_scores else ", if these are scores")


def _neighbours(output: _Output) -> str | None:
    found = count_lost_neighbours(output.expected, output.actual)
    if not found:
        return None
    lost = _share(int(found.lost.sum()), found.rows * found.each, "nearest neighbours")
    first = "the first " if found.rows < output.expected.shape[0] else ""
    return f"{output.title} loses {lost}: the top {found.each} of {first}{found.rows:,} rows"


def _shift(output: _Output, is_float: bool) -> str | None:
    moved, before, after = output.moved, output.expected.dtype, output.actual.dtype
    far = f"by {moved.total / (moved.finite or 1):.2g} on average, and {moved.largest:.2g} at most"
    if before == after:
        return f"the values of {output.title} move {far}" if is_float and moved.largest else None
    said = f"{output.title} changes from {before} to {after}"
    if not moved.differing:
        return f"{said}, with the same values"
    return f"{said}, and its values move {far}" if is_float and moved.largest else said


def _special_values(output: _Output) -> Iterator[str]:
    moved = output.moved
    for count, what in (
        (moved.new_nans, "become NaN"),
        (moved.new_infinities, "become infinite"),
        (moved.now_finite, "are no longer NaN or infinite"),
    ):
        if count:
            yield f"{_share(count, output.expected.size, 'values')} of {output.title} {what}"


def _find_worst_rows(outputs: Sequence[_Output], rows: int | None) -> list[int]:
    """Those whose class changed come first, and then those that moved most."""
    if rows is None and outputs:
        rows = len(outputs[0].moved.by_row)
    outputs = [output for output in outputs if len(output.moved.by_row) == rows]
    if not outputs or not rows:
        return []
    weights = np.zeros(rows)
    for output in outputs:
        shifts = output.moved.by_row
        if output.is_labels:
            weights += 2 * len(outputs) * (shifts > 0)
        else:
            most = shifts[np.isfinite(shifts)].max(initial=0) or 1
            weights += np.minimum(shifts / most, 2)
    return [int(row) for row in np.argsort(-weights, kind="stable")[:_MAX_ROWS] if weights[row]]


def _share(count: int, total: int, noun: str) -> str:
    share = 100 * count / (total or 1)
    # It is never rounded to all, or to none.
    shown = f"{share:.2g}" if share < 1 else f"{min(share, 99.9) if count < total else share:.3g}"
    return f"{count:,} of {total:,} {noun}" + (f" ({shown}%)" if count else "")
