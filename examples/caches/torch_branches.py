"""A branch that depends on the data, and so breaks the graph in two."""

from typing import Any

import numpy as np
import torch
from torch import nn


class Branches(nn.Module):  # type: ignore[misc]
    def forward(self, x: Any) -> Any:
        if x.sum() > 0:
            return x - 1
        return x + 1


def inputs() -> dict[str, Any]:
    return {"x": np.random.normal(size=(4, 6)).astype("float32")}


def build() -> Any:
    return torch.compile(Branches())
