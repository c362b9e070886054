"""A whole PyTorch module, pickled."""

import inspect
import os
from typing import Any

import torch


def save(model: Any, path: str) -> None:
    torch.save(model, os.path.join(path, "model.pt"))


def load(path: str) -> Any:
    # From 2.6 on, the docs say to ask for this. Before 1.13 there is no such argument.
    known = "weights_only" in inspect.signature(torch.load).parameters
    options = {"weights_only": False} if known else {}
    return torch.load(os.path.join(path, "model.pt"), map_location="cpu", **options).eval()
