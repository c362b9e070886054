"""Two dense layers, and a constant that comes from a variable."""

import os
from typing import Any

import numpy as np
import torch
from torch import nn


class Net(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(6, 8), nn.Tanh(), nn.Linear(8, 3))
        self.scale = float(os.environ.get("SCALE", "1"))

    def forward(self, x: Any) -> Any:
        return self.layers(x) * self.scale


def inputs() -> dict[str, Any]:
    return {"x": np.random.normal(size=(4, 6)).astype("float32")}


def build() -> Any:
    return torch.compile(Net())


skeleton = build
