"""A package from tvmc, in the graph executor. It gives its outputs by place."""

from typing import Any, Dict

import tvm
from tvm.contrib import graph_executor
from tvm.driver.tvmc import TVMCPackage

from crossload_worker.base import scope
from crossload_worker.sdk.hooks import (
    FormatHooks,
    Options,
)
from crossload_worker.sdk.signatures import Runner


def load(path: str, options: Options) -> Any:
    package = TVMCPackage(path)
    library = tvm.runtime.load_module(package.lib_path)
    executor = graph_executor.create(package.graph, library, tvm.cpu())
    executor.load_params(package.params)
    return executor


def runner(executor: Any, options: Options) -> Runner:
    def call(inputs: Dict[str, Any]) -> Any:
        for name, values in inputs.items():
            # One at a time, since it passes over an unknown name among several.
            executor.set_input(name, values)
        scope.called("run")
        executor.run()
        return [executor.get_output(n).numpy() for n in range(executor.get_num_outputs())]

    return Runner(call)


HOOKS = FormatHooks(load=load, runner=runner)
