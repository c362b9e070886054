"""A PyTorch module's weights in a .safetensors file."""

from typing import Any

import safetensors.torch

from crossload_worker.sdk.hooks import (
    FormatHooks,
)


def save(model: Any, path: str) -> None:
    safetensors.torch.save_model(model, path)


def restore(model: Any, path: str) -> None:
    if hasattr(safetensors.torch, "load_model"):  # From 0.3.1. It knows of shared weights.
        safetensors.torch.load_model(model, path)
    else:
        model.load_state_dict(safetensors.torch.load_file(path))
    model.eval()


HOOKS = FormatHooks(restore=restore, save=save)
