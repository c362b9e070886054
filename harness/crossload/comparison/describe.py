"""Puts a comparison into words, with enough to act on without opening a log."""

import math
from collections.abc import Sequence
from decimal import ROUND_CEILING, Context

import numpy as np

from crossload.comparison import text
from crossload.comparison.compare import Comparison, OutputDiff, Worst

# An error below this share of an output's largest value looks like rounding.
_TINY = 1e-4
# A tolerance above this share of it, or of each value, would let another model pass.
_SANE = 1e-2
_MAX_OUTPUTS = 10


_MAX_CHARACTERS = 80


def describe(comparison: Comparison, with_values: bool = True) -> str:
    """Without its values, it holds nothing of the inputs that a model passes through."""
    parts = list(dict.fromkeys(differences(comparison).values()))
    if not with_values:
        parts = [part.partition("\n")[0] for part in parts]
    if len(parts) > _MAX_OUTPUTS:
        parts[_MAX_OUTPUTS:] = [f"and {len(parts) - _MAX_OUTPUTS} more outputs differ"]
    return "\n".join(parts)


def differences(comparison: Comparison) -> dict[str, str]:
    """By the name of each output that differs. The first line of each quotes no value."""
    failing = [values for values in comparison.values if not values.passes]
    # Text comes first, as it says the most.
    found = {v.name: _text(v, v.worst) for v in failing if v.worst and _is_tokenized(v)}
    for label, names in (("missing", comparison.missing), ("unexpected", comparison.extra)):
        plural = "s" if len(names) > 1 else ""
        found |= dict.fromkeys(names, f"{label} output{plural}: {_listing(names)}")
    for name, (wanted, got) in comparison.unlike.items():
        what = "shape" if wanted.shape != got.shape else "dtype"
        found[name] = (
            f"{one_line(name)} has another {what}: "
            f"expected {wanted.dtype} {wanted.shape}, got {got.dtype} {got.shape}"
        )
    for values in (values for values in failing if values.name not in found):
        if values.agreements:
            found[values.name] = _agreements(values)
        elif values.worst:
            found[values.name] = _values(values, values.worst)
    for (name, kind), marks in comparison.marks.items():
        said = f"the {kind} of {one_line(name)}"
        if marks and marks.worst:
            count = f"{marks.outside} of {marks.expected.size} rows differ"
            found[f"{kind} of {name}"] = f"{said}: {count}\n{_worst(marks.worst)}"
        else:
            found[f"{kind} of {name}"] = f"{said}: only one side has any"
    for name, (wanted_order, got_order) in comparison.reordered.items():
        found[f"column order of {name}"] = (
            f"the column order of {one_line(name)}: "
            f"expected {_listing(wanted_order)}, got {_listing(got_order)}"
        )
    return found


def measure(values: OutputDiff) -> str:
    """What an output was held to."""
    allowed = values.allowance
    share = values.rule.outside
    if values.rule.shape_only:
        return "shape and dtype only"
    said = f"rtol {allowed.rtol:g}, atol {allowed.atol:g}" if allowed else "exact"
    said = " and ".join(found.measure for found in values.agreements) or said
    unit = "rows" if values.agreements else "values"
    return f"{said}, in all but {100 * share:g}% of {unit}" if share else said


def leniency(comparison: Comparison) -> list[str]:
    """How the outputs fared that were not held to a tolerance on every value."""
    lines = []
    for values in comparison.values:
        if values.agreements:
            lines.append(_agreements(values))
        elif values.rule.shape_only:
            lines.append(f"{values.name}: {measure(values)}")
        elif values.rule.outside:
            count = f"{values.outside} of {values.expected.size} values are outside"
            lines.append(f"{values.name}: {measure(values)}; {count}")
    return lines[:_MAX_OUTPUTS]


def _agreements(values: OutputDiff) -> str:
    parts = []
    for found in values.agreements:
        said = f"{found.measure} in {found.rows - found.failed} of {found.rows} rows"
        where = f" at {list(found.worst)}" if found.worst else ""
        if found.lowest is not None:
            said += f" (lowest {math.floor(found.lowest * 1e6) / 1e6}{where})"
        elif where:
            said += f" (first fails{where})"
        parts.append(said)
    share = f"; {100 * values.rule.outside:g}% may fail" if values.rule.outside else ""
    return f"{one_line(values.name)}: {', '.join(parts)}{share}"


def _is_tokenized(values: OutputDiff) -> bool:
    tensor = values.actual
    return "tokens" in tensor.notes and tensor.dtype == "str" and len(tensor.shape) == 1


def _text(values: OutputDiff, worst: Worst) -> str:
    (row,) = worst.index
    expected, actual = text.quote_both(str(worst.expected), str(worst.actual))
    lines = [
        f"{one_line(values.name)}: {values.outside} of {values.expected.size} rows differ",
        f"in row {row}, expected {expected}",
        f"and got {actual}",
        text.first_other_token(values.expected, values.actual, row),
    ]
    return "\n".join(filter(None, lines))


def _values(values: OutputDiff, worst: Worst) -> str:
    tensor, allowed = values.expected, values.allowance
    name = one_line(values.name)
    there = _worst(worst)
    count = f"{name}, {tensor.dtype} {tensor.shape}: {values.outside} of {tensor.size} values"
    if allowed and math.isfinite(values.atol_needed):
        there += f" (allowed {allowed.at(float(abs(worst.expected))):.2g})"
    if values.rule.outside:
        there += f"; {100 * values.rule.outside:g}% of values may be outside"
    if allowed is None:
        return f"{count} differ\n{there}; {tensor.dtype} must match exactly"
    if not math.isfinite(values.atol_needed):
        return f"{count} out of tolerance\n{there}; no tolerance would pass"
    atol = _round_up(values.atol_needed)
    lines = [f"{count} out of tolerance", there]
    scale = max(float(abs(c[np.isfinite(c)]).max(initial=0)) for c in tensor.chunks())
    sane = [f"atol {atol}"] if values.atol_needed <= _SANE * scale else []
    if values.rtol_needed <= _SANE:
        sane.append(f"rtol {_round_up(values.rtol_needed)}")
    if sane:
        lines.append(f"would pass at {', or at '.join(sane)}")
    if values.max_abs and values.max_abs <= _TINY * scale:
        setting = f"tolerance: {{outputs: {{{name}: {{atol: {atol}}}}}}}"
        lines.append(
            f"that is tiny beside this output's scale of {scale:.3g}, and may be rounding; "
            f"to accept it, set {setting}"
        )
    return "\n".join(lines)


def _worst(worst: Worst) -> str:
    """Each value in the shortest text that tells it from the other."""
    expected, actual = str(worst.expected), str(worst.actual)
    if isinstance(worst.expected, str | bytes):
        texts = [np.asarray(value).item() for value in (worst.expected, worst.actual)]
        expected, actual = text.quote_both(texts[0], texts[1], _MAX_CHARACTERS)
    return f"worst at {list(worst.index)}: expected {expected}, got {actual}"


def _listing(names: Sequence[str]) -> str:
    more = ", ..." if len(names) > _MAX_OUTPUTS else ""
    return ", ".join(map(one_line, names[:_MAX_OUTPUTS])) + more


def one_line(name: str) -> str:
    return name if name.isprintable() else repr(name)


def _round_up(value: float) -> str:
    """Two digits, and never less than the value, so that the setting really passes."""
    padded = value * (1 + 1e-9)
    return f"{float(Context(2, ROUND_CEILING).create_decimal(padded)):.2g}"
