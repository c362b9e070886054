"""TFLite flatbuffers, float or quantized, in LiteRT or in TensorFlow's own interpreter."""

import importlib
from importlib.util import find_spec
from typing import Any, Dict

import numpy as np

from crossload_worker import tables
from crossload_worker.signatures import Input, Runner, choose, dimensions, draw, fit

_Details = Dict[str, Dict[str, Any]]


def load(path: str) -> Any:
    runtime = next(filter(find_spec, ("ai_edge_litert", "tflite_runtime")), None)
    if runtime:
        module = importlib.import_module(runtime + ".interpreter")
    else:
        module = importlib.import_module("tensorflow").lite
    interpreter = module.Interpreter(model_path=path)
    interpreter.allocate_tensors()
    return interpreter


def runner(interpreter: Any, options: Dict[str, Any]) -> Runner:
    # Signatures give the names that the model's author chose. Older files and releases have none.
    signatures = list(getattr(interpreter, "get_signature_list", list)())
    if signatures or "signature" in options:
        function = interpreter.get_signature_runner(choose(signatures, options.get("signature")))
        details = function.get_input_details()
    else:
        function = None
        details = {entry["name"]: entry for entry in interpreter.get_input_details()}
    signature = [_describe(name, entry) for name, entry in details.items()]

    def call(given: Any) -> Any:
        inputs = _quantized(given, signature, details)
        return function(**inputs) if function else _invoke(interpreter, inputs, details)

    return Runner(call, invent=lambda random: {i.name: draw(i, random) for i in signature})


def _describe(name: str, entry: Dict[str, Any]) -> Input:
    shape = entry.get("shape_signature", [])
    shape = dimensions(shape if len(shape) else entry["shape"])
    return Input(name, shape, np.dtype(entry["dtype"]).name)


def _quantized(given: Any, signature: Any, details: _Details) -> Dict[str, Any]:
    """Real numbers are put on the scale of a quantized input. Integers are taken to be on it."""
    scaled = {name for name, entry in details.items() if entry["quantization"][0]}
    inputs = fit(given, [i._replace(dtype=None) if i.name in scaled else i for i in signature])
    for name in scaled:
        if inputs[name].dtype.kind == "f" or tables.is_frame(given):
            scale, zero = details[name]["quantization"]
            limits = np.iinfo(details[name]["dtype"])
            inputs[name] = np.clip(np.round(inputs[name] / scale) + zero, limits.min, limits.max)
    return fit(inputs, signature)


def _invoke(interpreter: Any, inputs: Dict[str, Any], details: _Details) -> Any:
    for name, values in inputs.items():
        if tuple(details[name]["shape"]) != values.shape:
            interpreter.resize_tensor_input(details[name]["index"], values.shape)
    interpreter.allocate_tensors()
    for name, values in inputs.items():
        interpreter.set_tensor(details[name]["index"], values)
    interpreter.invoke()
    outputs = interpreter.get_output_details()
    return {entry["name"]: interpreter.get_tensor(entry["index"]) for entry in outputs}
