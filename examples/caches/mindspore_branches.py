"""A loop and a branch that depend on the data, and so are compiled into the graph."""

from typing import Any

import mindspore
import numpy as np
from mindspore import nn

mindspore.set_context(mode=mindspore.GRAPH_MODE)


class Branches(nn.Cell):  # type: ignore[misc]
    def construct(self, x: Any) -> Any:
        while x.abs().sum() < 100:
            x = x * 1.5
        if x.sum() > 0:
            return x - 1
        return x + 1


def inputs() -> dict[str, Any]:
    return {"x": np.random.normal(size=(4, 6)).astype("float32")}


build = Branches
