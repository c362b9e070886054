"""TorchScript archives."""

import os
from typing import Any

import torch


def save(model: Any, path: str) -> None:
    torch.jit.script(model).save(os.path.join(path, "model.pt"))


def load(path: str) -> Any:
    return torch.jit.load(os.path.join(path, "model.pt"), map_location="cpu").eval()
