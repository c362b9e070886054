"""TorchScript archives."""

from typing import Any

import torch

FILE = "model.pt"


def save(model: Any, path: str) -> None:
    torch.jit.script(model).save(path)


def load(path: str) -> Any:
    return torch.jit.load(path, map_location="cpu").eval()
