"""A library that TVM compiled through Relax. It takes and gives its tensors by place."""

from typing import Any, Dict

import tvm
from tvm import relax

from crossload_worker.base import scope
from crossload_worker.sdk.hooks import (
    FormatHooks,
    Options,
)
from crossload_worker.sdk.signatures import Runner


def load(path: str, options: Options) -> Any:
    return relax.VirtualMachine(tvm.runtime.load_module(path), tvm.cpu())


def runner(machine: Any, options: Options) -> Runner:
    def call(inputs: Dict[str, Any]) -> Any:
        scope.called("main")
        result = machine["main"](*map(tvm.runtime.tensor, inputs.values()))
        return [tensor.numpy() for tensor in ([result] if hasattr(result, "numpy") else result)]

    return Runner(call)


HOOKS = FormatHooks(load=load, runner=runner, needs_suffix=True)
