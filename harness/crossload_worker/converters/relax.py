"""ONNX, TFLite and PyTorch to a TVM library, through Relax. Shapes are fixed when compiling."""

from typing import Any, Dict, Tuple

import tvm

from crossload_worker import onnx_models
from crossload_worker.converters import Ports, Source, by_place

_Imported = Tuple[Any, Ports]


def convert(source: Source, path: str, options: Dict[str, Any]) -> Ports:
    module, ports = {"onnx": _onnx, "tflite": _tflite}.get(source.format, _torch)(source)
    tvm.compile(module, target=options.get("target", "llvm")).export_library(path)
    return ports


def _onnx(source: Source) -> _Imported:
    from tvm.relax.frontend.onnx import from_onnx

    model, feed = onnx_models.with_feed(source.path, source.given())
    shapes = {name: list(values.shape) for name, values in source.example(feed).items()}
    outputs = by_place([tensor.name for tensor in model.graph.output])
    return from_onnx(model, shapes), Ports(feed, outputs)


def _tflite(source: Source) -> _Imported:
    from tvm.relax.frontend.tflite import from_tflite

    from crossload_worker.converters import flatbuffers

    found = flatbuffers.read(source)
    shapes = {name: values.shape for name, values in found.example.items()}
    return from_tflite(found.model, shapes), Ports(found.feed, by_place(found.outputs))


def _torch(source: Source) -> _Imported:
    import torch
    from tvm.relax.frontend.torch import from_exported_program

    program, inputs = source.model, source.inputs()
    example = source.example(inputs)
    if source.format != "torch-export":
        program = torch.export.export(
            program.eval(), tuple(map(torch.from_numpy, example.values()))
        )
    return from_exported_program(program), Ports(inputs, by_place(source.output_names(example)))
