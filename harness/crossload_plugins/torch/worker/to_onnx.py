"""PyTorch to ONNX, with either exporter."""

import inspect

import onnx
import torch

from crossload_worker.sdk.converters import Output, Source, TensorMapping, plain_names
from crossload_worker.sdk.hooks import (
    ConverterHooks,
    Options,
)


def convert(source: Source, path: str, options: Options) -> TensorMapping:
    inputs = source.inputs()
    example = source.example(inputs)
    # Both exporters give these names to the tensors in the order that they come.
    fed, named = plain_names(list(inputs), source.output_names(example))
    settings = {"opset_version": options["opset"]} if "opset" in options else {}
    has_both = "dynamo" in inspect.signature(torch.onnx.export).parameters
    if options.get("exporter") == "dynamo" or (has_both and "exporter" in options):
        settings["dynamo"] = options["exporter"] == "dynamo"
    torch.onnx.export(
        source.model if source.format == "torch-export" else source.model.eval(),
        tuple(map(torch.from_numpy, example.values())),
        path,
        input_names=list(fed.values()),
        output_names=list(named.values()),
        **settings,
    )
    # They leave out the inputs that the outputs do not depend on.
    kept = {tensor.name for tensor in onnx.load(path, load_external_data=False).graph.input}
    feed = {fed[name]: values for name, values in inputs.items() if fed[name] in kept}
    return TensorMapping(feed, {name: Output(plain) for name, plain in named.items()})


HOOKS = ConverterHooks(convert=convert)
