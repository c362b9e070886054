"""What the host knows of Paddle's inference models."""

from dataclasses import replace
from pathlib import Path

from crossload.plugin import (
    Adapter,
    Candidate,
    Format,
    Model,
    OptionValues,
    Plugin,
    Provenance,
    Recogniser,
)


def _sniff_json(candidate: Candidate) -> str | None:
    return "paddle-inference" if candidate.starts_with(rb'\{\s*"base_code"') else None


def _sniff_protobuf(candidate: Candidate) -> str | None:
    """A program's first block has an index, and operators."""
    block = candidate.message.at(1)
    is_block = block and isinstance(block.fields().get(1), int) and block.at(4)
    return "paddle-inference" if is_block else None


def _locate_parameters(model: Model, given: Path, options: OptionValues) -> Model:
    if model.path.name == "__model__":
        return replace(model, beside=(model.path.with_name("__params__"),))
    return replace(model, beside=(model.path.with_suffix(".pdiparams"),))


def _read_program(model: Model, found: Provenance) -> None:
    version = Candidate(model.path).message.at(4)
    number = version.fields().get(1) if version else None
    if isinstance(number, int) and number:
        found.packages["paddlepaddle"] = (
            f"{number // 10**6}.{number // 1000 % 1000}.{number % 1000}"
        )


PLUGIN = Plugin(
    api=1,
    package=__package__,
    formats=[
        Format(
            name="paddle-inference",
            worker="paddle_inference",
            # Paddle adds the ending, which is .pdmodel or from 3.0 on .json.
            file="model",
            framework="paddlepaddle",
            locate=_locate_parameters,
            provenance=_read_program,
        )
    ],
    recognisers=[Recogniser(_sniff_json, 14), Recogniser(_sniff_protobuf, 48)],
    parts={r"\.pdiparams(\.info)?$": [".json", ".pdmodel"], r"^__params__$": ["__model__"]},
    prefix_endings=[".pdiparams"],
    adapters=[Adapter(name="paddle", worker="adapter", module="paddle")],
)
