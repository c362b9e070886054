"""`crossload compare`: the comparator on two files."""

from argparse import Namespace
from pathlib import Path

from crossload.comparison import reference
from crossload.comparison.compare import compare
from crossload.comparison.describe import describe
from crossload.comparison.effect import find_effect
from crossload.core.matrix import Tolerance
from crossload.core.tensors import Tensor, open_file
from crossload.reports.findings import list_rows
from crossload.util.errors import CrossloadError, Exit, UnreadableError, UsageError
from crossload.util.printable import printable


def main(arguments: Namespace) -> Exit:
    expected, actual = arguments.expected, arguments.actual
    tolerance = Tolerance(arguments.rtol, arguments.atol)
    try:
        wanted, got = open_file(expected), open_file(actual)
        wanted, got = (
            _name_arrays(wanted, got, expected, actual),
            _name_arrays(got, wanted, actual, expected),
        )
        if defect := reference.defect(wanted):
            raise CrossloadError(f"{expected}: {defect}")
        comparison = compare(wanted, got, tolerance)
        if not comparison.matches:
            effect = find_effect(comparison)
            said = "\n".join([*effect.changes, *list_rows(effect), describe(comparison)])
            print("mismatch", *printable(said).splitlines(), sep="\n  ")
            return Exit.FAILURE
        weakness = reference.weakness(wanted, tolerance)
        weakness = weakness or reference.faintness(comparison, got, tolerance)
    except UnreadableError as error:
        raise UsageError(str(error)) from error
    largest = "" if comparison.max_abs is None else f": max_abs {comparison.max_abs:.3g}"
    print(f"match{largest}")
    if weakness:
        print(printable(f"  weak: {weakness}"))
    return Exit.OK


def _name_arrays(
    own: dict[str, Tensor] | Tensor, other: dict[str, Tensor] | Tensor, path: Path, other_path: Path
) -> dict[str, Tensor]:
    """A lone .npy stands for the other side's only array, whatever its name."""
    if isinstance(own, dict):
        return own
    names = list(other) if isinstance(other, dict) else []
    if len(names) > 1:
        raise UsageError(
            f"{path} holds one unnamed array, and {other_path} holds {len(names)}: "
            f"{', '.join(names[:10])}.\nSave it in a .npz file, under its name."
        )
    return {names[0] if names else "output": own}
