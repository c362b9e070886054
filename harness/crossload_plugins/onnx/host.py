"""What the host knows of ONNX files."""

import re
from dataclasses import replace
from pathlib import Path

from crossload.plugin import (
    Adapter,
    Candidate,
    Format,
    Layers,
    Message,
    Migrate,
    Model,
    OptionValues,
    Plugin,
    Recogniser,
    Rewrite,
    Suite,
    UnreadableError,
    display_path,
)

# The field of a tensor that names its external file: a key, and a value with its length.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f]|[\x80-\xff][\x01-\x1f])")


def _sniff(candidate: Candidate) -> str | None:
    """A ModelProto has an IR version, and a graph."""
    fields = candidate.message.fields()
    return "onnx" if isinstance(fields.get(1), int) and isinstance(fields.get(7), Message) else None


def _locate_external_data(model: Model, given: Path, options: OptionValues) -> Model:
    content = Candidate(model.path).message.data
    names = set()
    for match in _LOCATION.finditer(content):
        length = sum((byte & 0x7F) << 7 * n for n, byte in enumerate(match[1]))
        names.add(content[match.end() : match.end() + length].decode(errors="replace"))
    for name in names:
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise UnreadableError(
                f"{display_path(model.path)} keeps weights outside its folder, in {name}."
            )
    return replace(model, beside=tuple(model.path.parent / name for name in sorted(names)))


PLUGIN = Plugin(
    api=1,
    package=__package__,
    formats=[
        Format(
            name="onnx",
            worker="onnx_file",
            file="model.onnx",
            framework="onnxruntime",
            portable=True,
            locate=_locate_external_data,
            migrate=Migrate.NEVER,
        )
    ],
    recognisers=[Recogniser(_sniff, 40)],
    adapters=[
        Adapter(name="caffe2", worker="caffe2", module="caffe2"),
        Adapter(name="onnx", worker="reference", module="onnx"),
        Adapter(name="onnxruntime", worker="runtime", module="onnxruntime"),
    ],
    layers=[Layers(worker="layers", module="onnxruntime", of="ONNX Runtime's graphs")],
    rewrites=[
        Rewrite(
            worker="lower_ir_version",
            formats=["onnx"],
            symptom="Unsupported model IR version",
            what="lower its IR version",
        )
    ],
    suites=[Suite(name="onnx", worker="suite", formats=["onnx"], unit="operators", needs=["onnx"])],
    variables={"ORT_DISABLE_TELEMETRY": "1"},
    warning_prefixes=[r".*\[W:onnxruntime.*?\] "],
)
