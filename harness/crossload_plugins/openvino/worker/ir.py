"""A network in OpenVINO's IR, compiled for the CPU."""

import os
from functools import partial
from typing import Any, Dict

import openvino

from crossload_worker.base import scope
from crossload_worker.sdk.hooks import FormatHooks, Options
from crossload_worker.sdk.signatures import Input, Runner


def load(path: str, options: Options) -> Any:
    threads = os.environ.get("OMP_NUM_THREADS")
    config = {"INFERENCE_NUM_THREADS": threads} if threads else {}
    return openvino.Core().compile_model(path, "CPU", config)


def runner(model: Any, options: Options) -> Runner:
    signature = [_describe(port, f"input{n}") for n, port in enumerate(model.inputs)]
    return Runner(partial(_infer, model), signature)


def _infer(model: Any, inputs: Dict[str, Any]) -> Dict[str, Any]:
    scope.called("infer")
    results = model(list(inputs.values()))
    return {_name(port, f"output{n}"): results[port] for n, port in enumerate(model.outputs)}


def _describe(port: Any, default: str) -> Input:
    shape = port.get_partial_shape()
    sides = (
        [s.get_length() if s.is_static else None for s in shape] if shape.rank.is_static else None
    )
    return Input(_name(port, default), sides, port.get_element_type().to_dtype().name)


def _name(port: Any, default: str) -> str:
    """A tensor can have several names, of which a converter's own are numbers."""
    return str(min(port.get_names(), key=lambda name: (name.isdigit(), name), default=default))


HOOKS = FormatHooks(load=load, runner=runner)
