"""What the host knows of TVM's formats and compilers."""

from crossload.plugin import Adapter, Candidate, Converter, Format, Migrate, Plugin, Recogniser

_TORCH = ["torch-module", "torch-state-dict", "safetensors", "torch-export"]
_OTHERS = ["keras-h5", "tflite", "frozen-graph", "torchscript", "paddle-inference"]


def _sniff(candidate: Candidate) -> str | None:
    return "relay" if candidate.starts_with(rb'\s*#\[version = "') else None


PLUGIN = Plugin(
    api=1,
    package=__package__,
    formats=[
        Format(name="tvm", worker="library", file="model.so", framework="tvm", saves=False),
        Format(name="tvmc", worker="package", file="model.tar", saves=False),
        Format(name="relay", worker="relay_text", file="model.relay", migrate=Migrate.NEVER),
    ],
    recognisers=[Recogniser(_sniff, 14)],
    adapters=[Adapter(name="tvm", worker="adapter", module="tvm")],
    converters=[
        Converter(
            name="relax",
            worker="to_library",
            to="tvm",
            sources=["onnx", "tflite", *_TORCH, "custom"],
            adapters=["torch"],
            options={"target": "text"},
        ),
        Converter(
            name="tvmc",
            worker="to_package",
            to="tvmc",
            sources=["onnx", *_OTHERS, "relay"],
            options={"target": "text", "opt_level": "number"},
        ),
    ],
)
