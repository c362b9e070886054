"""A program from torch.export."""

from typing import Any, Dict

import torch

from crossload_worker import scope, settings
from crossload_worker.frameworks.torch import tensor
from crossload_worker.signatures import Input, Runner, dimensions

FILE = "model.pt2"
NEEDS_SUFFIX = True


def load(path: str) -> Any:
    return torch.export.load(path)


def runner(program: Any, options: Dict[str, Any]) -> Runner:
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
