"""PyTorch's modules, innermost first. TorchScript's take no hooks."""

from functools import partial
from typing import Any, Dict

import torch

from crossload_worker.sdk.hooks import (
    LayerHooks,
    Record,
)


def attach(part: Any, record: Record) -> None:
    def hook(name: str, module: Any, inputs: Any, result: Any) -> None:
        record(name, result)

    if isinstance(part, torch.nn.Module):
        for name, module in part.named_modules():
            is_alone = not name and not list(module.children())
            if (name or is_alone) and not isinstance(module, torch.jit.ScriptModule):
                module.register_forward_hook(partial(hook, name or type(module).__name__))


def weights(part: Any) -> Dict[str, Any]:
    return dict(part.state_dict()) if isinstance(part, torch.nn.Module) else {}


HOOKS = LayerHooks(weights=weights, attach=attach)
