"""A compiled function, with no cell around it."""

from typing import Any

import mindspore
import numpy as np
from mindspore import ops


def inputs() -> dict[str, Any]:
    return {"x": np.random.normal(size=(4, 6)).astype("float32")}


def swish(x: Any) -> Any:
    return x * ops.sigmoid(x)


def build() -> Any:
    return mindspore.jit(swish)


def infer(model: Any, inputs: dict[str, Any]) -> Any:
    return model(mindspore.Tensor(inputs["x"]))
