"""The default tolerances, each as rtol and atol. The loosest that applies wins."""

from dataclasses import replace
from functools import cache

from crossload.core.matrix import Environment, Tolerance, Writer

ACROSS_VERSIONS = (1e-5, 1e-5)
COMPILE_CACHE = (1e-4, 1e-4)
AFTER_A_CONVERSION = (1e-3, 1e-5)
ACROSS_DEVICES = (1e-3, 1e-3)
# Integers, booleans, dates and strings are exact.
BY_DTYPE = {"float16": (1e-3, 1e-3), "bfloat16": (1.6e-2, 1e-2)}


@cache  # References are examined once for each tolerance.
def at_least(tolerance: Tolerance, least: tuple[float, float]) -> Tolerance:
    rtol, atol = map(max, tolerance.floor, least)
    return replace(tolerance, floor=(rtol, atol))


def between(tolerance: Tolerance, writer: Writer, reader: Environment) -> Tolerance:
    """With what applies because of where, and in what precision, the two run the model."""
    if writer.settings.device != reader.settings.device:
        tolerance = at_least(tolerance, ACROSS_DEVICES)
    precisions = {writer.settings.precision, reader.settings.precision}
    if len(precisions) > 1:
        for precision in filter(None, precisions):
            tolerance = at_least(tolerance, BY_DTYPE[precision])
    return tolerance
