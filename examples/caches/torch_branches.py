"""A branch that is compiled into the graph, and one that breaks it in two."""

from typing import Any

import numpy as np
import torch
from torch import nn


class Branches(nn.Module):  # type: ignore[misc]
    def forward(self, x: Any) -> Any:
        x = torch.cond(x.abs().sum() < 100, lambda x: x * 1.5, lambda x: x * 0.5, (x,))
        if x.sum() > 0:
            return x - 1
        return x + 1


def inputs() -> dict[str, Any]:
    return {"x": np.random.normal(size=(4, 6)).astype("float32")}


def build() -> Any:
    return torch.compile(Branches())
