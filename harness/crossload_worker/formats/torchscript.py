"""TorchScript archives."""

from typing import Any

import torch

from crossload_worker import settings

FILE = "model.pt"


def save(model: Any, path: str) -> None:
    torch.jit.script(model).save(path)


def load(path: str) -> Any:
    # A trace holds constants, which `to` would leave where they are.
    return torch.jit.load(path, map_location=settings.device()).eval()
