"""A Paddle inference model, named by its .pdmodel or .json file. What is loaded is a predictor."""

import json
import os
from typing import Any, Dict

import numpy as np
import paddle
from paddle import inference

from crossload_worker.base import scope
from crossload_worker.sdk.hooks import (
    FormatHooks,
    Options,
)
from crossload_worker.sdk.signatures import Input, Runner, dimensions

# A predictor does not say which shapes it takes. Its program, kept here by its id, does.
_programs: Dict[int, str] = {}


def save(model: Any, path: str) -> None:
    paddle.jit.save(model, path)


def load(path: str, options: Options) -> Any:
    path = next(filter(os.path.exists, (path, path + ".json", path + ".pdmodel")), path)
    if os.path.basename(path) == "__model__":
        parameters = os.path.join(os.path.dirname(path), "__params__")
    else:
        parameters = os.path.splitext(path)[0] + ".pdiparams"
    config = inference.Config(path, parameters)
    config.disable_glog_info()
    predictor = inference.create_predictor(config)
    _programs[id(predictor)] = path
    return predictor


def runner(predictor: Any, options: Options) -> Runner:
    handles = {name: predictor.get_input_handle(name) for name in predictor.get_input_names()}

    def call(inputs: Dict[str, Any]) -> Any:
        for name, values in inputs.items():
            handles[name].reshape(values.shape)
            handles[name].copy_from_cpu(np.ascontiguousarray(values))
        scope.called("run")
        predictor.run()
        # By place, as each release makes up other names for the same file's outputs.
        outputs = [
            predictor.get_output_handle(n).copy_to_cpu() for n in predictor.get_output_names()
        ]
        return outputs[0] if len(outputs) == 1 else outputs

    with open(_programs[id(predictor)], "rb") as file:
        program = file.read()
    describe = _in_json if program.startswith(b"{") else _in_protobuf
    return Runner(call, [describe(program, name) for name in handles])


def _in_json(program: bytes, name: str) -> Input:
    operations = json.loads(program)["program"]["regions"][0]["blocks"][0]["ops"]
    fed = ({a["N"]: a["AT"]["D"] for a in op["A"]} for op in operations if op["#"] == "1.data")
    found = next((attributes for attributes in fed if attributes["name"] == name), None)
    return Input(name, dimensions(found["shape"]), found["dtype"]) if found else Input(name)


def _in_protobuf(program: bytes, name: str) -> Input:
    described = paddle.framework.core.ProgramDesc(program)
    variable = described.block(0).find_var(name.encode())
    return Input(
        name, dimensions(variable.shape()), variable.dtype().name.lower().replace("fp", "float")
    )


HOOKS = FormatHooks(load=load, save=save, runner=runner)
