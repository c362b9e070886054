"""A program from torch.export."""

from typing import Any, Dict

import torch

from crossload_plugins.torch.worker.adapter import tensor
from crossload_worker.base import importlib_bootstrap_hook, scope, settings
from crossload_worker.sdk.hooks import (
    FormatHooks,
    Options,
)
from crossload_worker.sdk.signatures import Input, Runner, dimensions


def trace(model: Any, inputs: Dict[str, Any], path: str) -> None:
    example = tuple(map(torch.from_numpy, inputs.values()))
    with importlib_bootstrap_hook.paused():
        program = torch.export.export(model.eval(), example)
    torch.export.save(program, path)


def load(path: str, options: Options) -> Any:
    return torch.export.load(path)


def runner(program: Any, options: Options) -> Runner:
    fed = program.graph_signature.user_inputs
    values = {n.name: n.meta["val"] for n in program.graph.nodes if n.name in fed}
    signature = [
        Input(name, dimensions(value.shape), str(value.dtype).replace("torch.", ""))
        for name, value in values.items()
    ]

    module = program.module().to(settings.device())
    if settings.precision():
        module = module.to(getattr(torch, str(settings.precision())))

    def call(inputs: Dict[str, Any]) -> Any:
        # It was exported in one mode, and has no eval().
        leaves = list(map(tensor, inputs.values()))
        arguments, keywords = torch.utils._pytree.tree_unflatten(leaves, program.call_spec.in_spec)
        scope.called("forward")
        with torch.no_grad():
            return module(*arguments, **keywords)

    return Runner(call, signature)


HOOKS = FormatHooks(load=load, trace=trace, runner=runner, needs_suffix=True)
