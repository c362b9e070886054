"""A whole PyTorch module, pickled."""

import inspect
from typing import Any

import torch

FILE = "model.pt"


def save(model: Any, path: str) -> None:
    torch.save(model, path)


def load(path: str) -> Any:
    # From 2.6 on, the docs say to ask for this. Before 1.13 there is no such argument.
    known = "weights_only" in inspect.signature(torch.load).parameters
    options = {"weights_only": False} if known else {}
    return torch.load(path, map_location="cpu", **options).eval()
