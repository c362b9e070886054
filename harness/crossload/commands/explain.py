"""`crossload explain`: what differs between a cell's two sides, and where the numbers part."""

import json
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict

from crossload.commands.options import open_cell
from crossload.comparison.noise import figure
from crossload.core.matrix import Environment
from crossload.core.results import Result
from crossload.core.verdicts import Verdict
from crossload.diagnosis.explanation import Findings, Layer, examine
from crossload.reports import text
from crossload.util.errors import EnvError, Exit
from crossload.util.printable import printable

SCHEMA = 1
_MAX_WEIGHTS = 10
# How many layers are shown on each side of the first that diverges.
_AROUND = 12


def main(arguments: Namespace) -> Exit:
    runner = open_cell(arguments)
    cell = runner.cell
    result = runner.result(cell)
    findings = examine(runner, result) if result.verdict is Verdict.MISMATCH else Findings()
    start = findings.reference or cell.writer
    packages = {}
    if isinstance(start, Environment) and not cell.skip:
        with suppress(EnvError):
            packages = text.differences(
                runner.lock(start).versions, runner.lock(cell.reader).versions
            )
    frames = text.frames(result.log) if result.verdict is not Verdict.MISMATCH else []
    if arguments.json:
        content = {
            "schema": SCHEMA,
            "cell": cell.id,
            "verdict": result.verdict,
            "message": printable(result.message),
            "rounding": result.is_rounding,
            "floor_ratio": result.floor_ratio,
            "packages": packages,
            "frames": frames,
            "deterministic": findings.is_deterministic,
            "noise": {name: asdict(noise) for name, noise in findings.noise.items()},
            "changed_predictions": {
                name: {"changed": changed, "rows": rows}
                for name, (changed, rows) in findings.predictions.items()
            },
            "weights_differ": bool(findings.weights) if findings.weights_compared else None,
            "weights": findings.weights,
            "first_divergence": findings.first_divergence,
            "layers": list(map(asdict, findings.layers)),
            "disappears": findings.disappears,
            "notes": findings.notes,
        }
        print(json.dumps(content, indent=1))
    else:
        sections = {
            f"{result.verdict}  {cell.id}": [
                *text.lead(result),
                *text.gist(result.message),
                *text.remarks(result),
            ],
            f"packages, from {start.name} to {cell.reader.name}": _packages(packages),
            "last frames": frames,
            "predictions": list(_predictions(findings)),
            f"noise floor, in {start.name}": list(_noise(findings, result)),
            "weights": list(_weights(findings)),
            "layers": list(_layers(findings)),
            "notes": findings.notes,
        }
        first, *others = sections.items()
        shown = [first, *((title, lines) for title, lines in others if lines)]
        print(printable("\n\n".join("\n  ".join([title, *lines]) for title, lines in shown)))
    return Exit.OK if result.verdict.is_answer else Exit.NO_ANSWER


def _packages(packages: Mapping[str, tuple[str | None, str | None]]) -> list[str]:
    return _align([(n, old or "-", "->", new or "-") for n, (old, new) in packages.items()])


def _predictions(findings: Findings) -> Iterator[str]:
    for name, (changed, rows) in findings.predictions.items():
        yield f"{name}: {changed} of {rows} rows change their top class"


def _noise(findings: Findings, result: Result) -> Iterator[str]:
    yield from _align([(f"over {n}", _figure(one.max_abs)) for n, one in findings.noise.items()])
    unsteady = [name for name, noise in findings.noise.items() if not noise.within_tolerance]
    if unsteady:
        yield f"the model is not deterministic: it does not match itself over {', '.join(unsteady)}"
    if unsteady and findings.is_noise:
        yield "that accounts for the mismatch, so the reader is not to blame"
    elif findings.noise:
        yield f"the reader's error, {_figure(result.max_abs)}, is beyond that"
    if findings.noise and result.floor_ratio is not None:
        yield f"the error is {figure(result.floor_ratio)} times the floor, with the weights nudged"


def _weights(findings: Findings) -> Iterator[str]:
    if findings.weights:
        yield f"{len(findings.weights)} of {findings.weights_compared} differ as they are loaded"
        shown = list(findings.weights.items())[:_MAX_WEIGHTS]
        yield from _align([(name, _figure(error)) for name, error in shown])
    elif findings.weights_compared:
        yield f"all {findings.weights_compared} that both sides have are loaded the same"


def _layers(findings: Findings) -> Iterator[str]:
    layers, first = findings.layers, findings.first_divergence
    if findings.disappears:
        yield "the mismatch disappears when the layers are captured, which points to fusion"
    elif layers:
        yield f"the first to diverge is {first}" if first else "none diverges by its own scale"
    at = next((n for n, layer in enumerate(layers) if layer.diverges), len(layers))
    shown = layers[max(0, at - _AROUND) : at + _AROUND]
    if shown:
        last = "noise floor" if any(layer.floor is not None for layer in shown) else ""
        yield from _align([("", "layer", "error", "largest value", last), *map(_row, shown)])
    if len(shown) < len(layers):
        yield f"--json has all {len(layers)}"


def _row(layer: Layer) -> tuple[str, ...]:
    floor = "" if layer.floor is None else _figure(layer.floor)
    mark = "!" if layer.diverges else ""
    return mark, layer.name, _figure(layer.max_abs), f"{layer.scale:.3g}", floor


def _figure(error: float | None) -> str:
    return "in shape or kind" if error is None else f"{error:.2g}"


def _align(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
