"""Puts a comparison into words, with enough to act on without opening a log."""

import math
from decimal import ROUND_CEILING, Context

import numpy as np

from crossload.compare import Comparison, Values, Worst

# An error below this share of an output's largest value looks like rounding.
_TINY = 1e-4
_MOST_OUTPUTS = 10


def describe(comparison: Comparison) -> str:
    parts = []
    for label, names in (("missing", comparison.missing), ("unexpected", comparison.extra)):
        if names:
            more = ", ..." if len(names) > _MOST_OUTPUTS else ""
            plural = "s" * (len(names) > 1)
            parts.append(f"{label} output{plural}: {', '.join(names[:_MOST_OUTPUTS])}{more}")
    for name, (wanted, got) in comparison.unlike.items():
        what = "shape" if wanted.shape != got.shape else "dtype"
        parts.append(
            f"{name} has another {what}: "
            f"expected {wanted.dtype} {wanted.shape}, got {got.dtype} {got.shape}"
        )
    parts += [_values(values, values.worst) for values in comparison.values if values.worst]
    if len(parts) > _MOST_OUTPUTS:
        parts[_MOST_OUTPUTS:] = [f"and {len(parts) - _MOST_OUTPUTS} more outputs differ"]
    return "\n".join(parts)


def _values(values: Values, worst: Worst) -> str:
    tensor, allowed = values.expected, values.allowance
    count = (
        f"{values.name}, {tensor.dtype} {tensor.shape}: {values.outside} of {tensor.size} values"
    )
    there = (
        f"worst at {list(worst.index)}: expected {_show(worst.expected)}, got {_show(worst.actual)}"
    )
    if allowed is None:
        return f"{count} differ\n{there}; {tensor.dtype} must match exactly"
    if not math.isfinite(values.atol_needed):
        return f"{count} out of tolerance\n{there}; no tolerance would pass"
    atol = _round_up(values.atol_needed)
    passing = f"would pass at atol {atol}"
    if values.rtol_needed < 1:
        passing += f", or at rtol {_round_up(values.rtol_needed)}"
    there += f" (allowed {allowed.at(float(abs(worst.expected))):.2g})"
    lines = [f"{count} out of tolerance", there, passing]
    scale = max(float(abs(c[np.isfinite(c)]).max(initial=0)) for c in tensor.chunks())
    if values.max_abs and values.max_abs <= _TINY * scale:
        setting = f"tolerance: {{outputs: {{{values.name}: {{atol: {atol}}}}}}}"
        lines.append(
            f"that is tiny beside this output's scale of {scale:.3g}, and may be rounding; "
            f"to accept it, set {setting}"
        )
    return "\n".join(lines)


def _show(value: np.generic) -> str:
    """The shortest text that tells it from every other value of its dtype."""
    if isinstance(value, str | bytes):
        return repr(value.item()[:80])
    return str(value)


def _round_up(value: float) -> str:
    """Two digits, and never less than the value, so that the setting really passes."""
    padded = value * (1 + 1e-9)
    return f"{float(Context(2, ROUND_CEILING).create_decimal(padded)):.2g}"
