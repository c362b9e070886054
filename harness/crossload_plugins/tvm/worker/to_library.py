"""ONNX, TFLite and PyTorch to a TVM library, through Relax. Shapes are fixed when compiling."""

from typing import Any, Tuple

import tvm

from crossload_plugins.onnx.worker import graphs
from crossload_worker.sdk.converters import Source, TensorMapping, by_place
from crossload_worker.sdk.hooks import ConverterHooks, Options

_Imported = Tuple[Any, TensorMapping]


def convert(source: Source, path: str, options: Options) -> TensorMapping:
    module, ports = {"onnx": _onnx, "tflite": _tflite}.get(source.format, _torch)(source)
    tvm.compile(module, target=options.get("target", "llvm")).export_library(path)
    return ports


def _onnx(source: Source) -> _Imported:
    from tvm.relax.frontend.onnx import from_onnx

    model, feed = graphs.with_feed(source.path, source.given())
    shapes = {name: list(values.shape) for name, values in source.example(feed).items()}
    outputs = by_place([tensor.name for tensor in model.graph.output])
    return from_onnx(model, shapes), TensorMapping(feed, outputs)


def _tflite(source: Source) -> _Imported:
    from tvm.relax.frontend.tflite import from_tflite

    from crossload_plugins.tvm.worker import flatbuffers

    found = flatbuffers.read(source)
    shapes = {name: values.shape for name, values in found.example.items()}
    return from_tflite(found.model, shapes), TensorMapping(found.feed, by_place(found.outputs))


def _torch(source: Source) -> _Imported:
    import torch
    from tvm.relax.frontend.torch import from_exported_program

    program = source.model
    inputs = source.inputs()
    example = source.example(inputs)
    if source.format != "torch-export":
        program = torch.export.export(
            program.eval(), tuple(map(torch.from_numpy, example.values()))
        )
    return from_exported_program(program), TensorMapping(
        inputs, by_place(source.output_names(example))
    )


HOOKS = ConverterHooks(convert=convert)
