"""TorchScript archives."""

from typing import Any

import torch

from crossload_worker.base import settings
from crossload_worker.sdk.hooks import (
    FormatHooks,
    Options,
)


def save(model: Any, path: str) -> None:
    torch.jit.script(model).save(path)


def load(path: str, options: Options) -> Any:
    # A trace holds constants, which `to` would leave where they are.
    return torch.jit.load(path, map_location=settings.device()).eval()


HOOKS = FormatHooks(load=load, save=save)
