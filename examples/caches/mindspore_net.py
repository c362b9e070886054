"""Two dense layers, and a constant that comes from a variable."""

import os
from typing import Any

import mindspore
import numpy as np
from mindspore import nn

mindspore.set_context(mode=mindspore.GRAPH_MODE)


class Net(nn.Cell):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.SequentialCell(nn.Dense(6, 8), nn.Tanh(), nn.Dense(8, 3))
        self.scale = float(os.environ.get("SCALE", "1"))

    def construct(self, x: Any) -> Any:
        return self.layers(x) * self.scale


def inputs() -> dict[str, Any]:
    return {"x": np.random.normal(size=(4, 6)).astype("float32")}


skeleton = build = Net
