"""A whole PyTorch module, pickled."""

import inspect
from typing import Any

import torch

from crossload_worker.base import scope
from crossload_worker.sdk.hooks import (
    FormatHooks,
    Options,
)


def save(model: Any, path: str) -> None:
    torch.save(model, path)


def load(path: str, options: Options) -> Any:
    # From 2.6 on, the docs say to ask for this. Before 1.13 there is no such argument.
    known = "weights_only" in inspect.signature(torch.load).parameters
    keywords = {"weights_only": False} if known else {}
    if tuple(map(int, torch.__version__.split(".")[:2])) >= (2, 6):
        scope.leave_out(
            "torch.load's default, which refuses a whole module: it got weights_only=False"
        )
    loaded = torch.load(path, map_location="cpu", **keywords)
    return loaded.eval() if isinstance(loaded, torch.nn.Module) else loaded


HOOKS = FormatHooks(load=load, save=save)
