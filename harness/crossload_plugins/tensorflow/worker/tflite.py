"""TFLite flatbuffers, float or quantized, in LiteRT or in TensorFlow's own interpreter."""

import importlib
from functools import partial
from importlib.util import find_spec
from typing import Any, Dict

import numpy as np

from crossload_worker.base import scope
from crossload_worker.sdk import tables
from crossload_worker.sdk.hooks import (
    FormatHooks,
    Options,
)
from crossload_worker.sdk.signatures import Input, Runner, choose, dimensions, fit

_Details = Dict[str, Dict[str, Any]]


def load(path: str, options: Options) -> Any:
    runtime = next(filter(find_spec, ("ai_edge_litert", "tflite_runtime")), None)
    if runtime:
        module = importlib.import_module(runtime + ".interpreter")
    else:
        module = importlib.import_module("tensorflow").lite
    interpreter = module.Interpreter(model_path=path)
    interpreter.allocate_tensors()
    return interpreter


def runner(interpreter: Any, options: Options) -> Runner:
    # Signatures give the names that the model's author chose. Older files and releases have none.
    signatures = list(getattr(interpreter, "get_signature_list", list)())
    outputs = {entry["name"]: entry for entry in interpreter.get_output_details()}
    names_tensors = "outputs" in options and set(options["outputs"]) <= set(outputs)
    if (signatures and not names_tensors) or "signature" in options:
        function = interpreter.get_signature_runner(choose(signatures, options.get("signature")))
        details, outputs = function.get_input_details(), function.get_output_details()
    else:
        function = None
        details = {entry["name"]: entry for entry in interpreter.get_input_details()}

    def call(inputs: Dict[str, Any]) -> Any:
        scope.called("invoke")
        return function(**inputs) if function else _invoke(interpreter, inputs, details)

    signature = [_describe(name, entry) for name, entry in details.items()]
    fed, fetched = ({key: e["name"] for key, e in side.items()} for side in (details, outputs))
    return Runner(
        call, signature, prepare=partial(quantize, details=details), tensors=(fed, fetched)
    )


def _describe(name: str, entry: Dict[str, Any]) -> Input:
    shape = entry.get("shape_signature", [])
    shape = dimensions(shape if len(shape) else entry["shape"])
    return Input(name, shape, np.dtype(entry["dtype"]).name)


def quantize(given: Any, details: _Details) -> Dict[str, Any]:
    """Real numbers are put on the scale of a quantized input. Integers are taken to be on it."""
    signature = [_describe(name, entry) for name, entry in details.items()]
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


HOOKS = FormatHooks(load=load, runner=runner)
