"""A PyTorch module's state dict."""

import os
from typing import Any

import torch


def save(model: Any, path: str) -> None:
    torch.save(model.state_dict(), os.path.join(path, "model.pt"))


def restore(model: Any, path: str) -> None:
    model.load_state_dict(torch.load(os.path.join(path, "model.pt"), map_location="cpu"))
    model.eval()
