"""A branch that is compiled into the graph."""

from typing import Any

import numpy as np
import torch


def inputs() -> dict[str, Any]:
    return {"x": np.random.normal(size=(4, 6)).astype("float32")}


def build() -> Any:
    return torch.compile(lambda x: torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,)))


def infer(model: Any, inputs: dict[str, Any]) -> Any:
    return model(torch.from_numpy(inputs["x"]))
