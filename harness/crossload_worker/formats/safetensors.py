"""A PyTorch module's weights in a .safetensors file."""

from typing import Any

import safetensors.torch

FILE = "model.safetensors"


def save(model: Any, path: str) -> None:
    safetensors.torch.save_model(model, path)


def restore(model: Any, path: str) -> None:
    safetensors.torch.load_model(model, path)
    model.eval()
