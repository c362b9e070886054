"""A Paddle inference model, named by its .pdmodel or .json file. What is loaded is a predictor."""

import os
from typing import Any, Dict

import numpy as np
from paddle import inference

from crossload_worker.signatures import Input, Runner, dimensions


def load(path: str) -> Any:
    if os.path.basename(path) == "__model__":
        parameters = os.path.join(os.path.dirname(path), "__params__")
    else:
        parameters = os.path.splitext(path)[0] + ".pdiparams"
    config = inference.Config(path, parameters)
    config.disable_glog_info()
    return inference.create_predictor(config)


def runner(predictor: Any, options: Dict[str, Any]) -> Runner:
    handles = {name: predictor.get_input_handle(name) for name in predictor.get_input_names()}

    def call(inputs: Dict[str, Any]) -> Any:
        for name, values in inputs.items():
            handles[name].reshape(values.shape)
            handles[name].copy_from_cpu(np.ascontiguousarray(values))
        predictor.run()
        # By place, as each release makes up other names for the same file's outputs.
        outputs = [
            predictor.get_output_handle(n).copy_to_cpu() for n in predictor.get_output_names()
        ]
        return outputs[0] if len(outputs) == 1 else outputs

    shapes = {name: dimensions(handle.shape()) for name, handle in handles.items()}
    return Runner(call, [Input(n, s if s and 0 not in s else None) for n, s in shapes.items()])
