"""A PyTorch module's state dict."""

from typing import Any

import torch

from crossload_plugins.torch.worker.lightning_checkpoint import construct
from crossload_worker.sdk.hooks import (
    FormatHooks,
)

_KEYS = ("state_dict", "model_state_dict", "model", "net")


def save(model: Any, path: str) -> None:
    torch.save(model.state_dict(), path)


def restore(model: Any, path: str) -> None:
    weights = torch.load(path, map_location="cpu")
    # A training checkpoint holds the weights beside the optimizer's state.
    weights = next((weights[key] for key in _KEYS if hasattr(weights.get(key), "keys")), weights)
    # DataParallel puts this before every name.
    if all(name.startswith("module.") for name in weights) and not hasattr(model, "module"):
        weights = {name[len("module.") :]: tensor for name, tensor in weights.items()}
    model.load_state_dict(weights)
    model.eval()


HOOKS = FormatHooks(restore=restore, save=save, construct=construct)
