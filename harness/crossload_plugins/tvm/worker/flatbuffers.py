"""The inputs and outputs of a .tflite file, for a compiler that has no interpreter to ask."""

from typing import Any, Dict, List, NamedTuple

import tflite

from crossload_plugins.tensorflow.worker.tflite import quantize
from crossload_worker.sdk.converters import Source

_DTYPES = {code: name.lower() for name, code in vars(tflite.TensorType).items() if name.isupper()}


class Flatbuffer(NamedTuple):
    model: Any
    # By the tensors' own names, in the graph's order.
    feed: Dict[str, Any]
    example: Dict[str, Any]
    # As the interpreter names them, in the graph's order.
    outputs: List[str]


def read(source: Source) -> Flatbuffer:
    with open(source.path, "rb") as file:
        model = tflite.Model.GetRootAsModel(file.read(), 0)
    graph = model.Subgraphs(0)
    keys = {}
    if model.SignatureDefsLength():
        signature = model.SignatureDefs(0)
        entries = [signature.Inputs(n) for n in range(signature.InputsLength())]
        entries += [signature.Outputs(n) for n in range(signature.OutputsLength())]
        keys = {entry.TensorIndex(): entry.Name().decode() for entry in entries}

    def key(index: int) -> str:
        return str(keys.get(index) or graph.Tensors(index).Name().decode())

    details = {key(index): _details(graph.Tensors(index)) for index in graph.InputsAsNumpy()}
    inputs = quantize(source.given(), details)
    feed, example = (
        {details[name]["name"]: values for name, values in arrays.items()}
        for arrays in (inputs, source.example(inputs))
    )
    return Flatbuffer(model, feed, example, list(map(key, graph.OutputsAsNumpy())))


def _details(tensor: Any) -> Dict[str, Any]:
    scaled = tensor.Quantization()
    is_scaled = scaled is not None and scaled.ScaleLength()
    return {
        "name": tensor.Name().decode(),
        "shape": [tensor.Shape(n) for n in range(tensor.ShapeLength())],
        "dtype": _DTYPES[tensor.Type()],
        "quantization": (scaled.Scale(0), scaled.ZeroPoint(0)) if is_scaled else (0, 0),
    }
