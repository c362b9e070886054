"""A convolutional network with batch normalisation, in PyTorch."""

from typing import Any

import synthetic
import torch_tools
from torch import nn


def inputs() -> dict[str, Any]:
    return {"images": synthetic.images(16, seed=1)[0]}


def skeleton() -> Any:
    return nn.Sequential(
        nn.Conv2d(1, 6, 3),
        nn.BatchNorm2d(6),
        nn.ReLU(),
        nn.MaxPool2d(4),
        nn.Flatten(),
        nn.Linear(54, synthetic.CLASSES),
    )


def build() -> Any:
    return torch_tools.train(skeleton(), synthetic.images(128, seed=0))
