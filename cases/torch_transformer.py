"""An embedding and a transformer encoder layer, in PyTorch."""

from typing import Any

import synthetic
import torch
import torch_tools
from torch import nn


class Classifier(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(synthetic.WORDS, 16)
        self.encoder = nn.TransformerEncoderLayer(16, 2, dim_feedforward=32, batch_first=True)
        self.classes = nn.Linear(16, synthetic.CLASSES)

    def forward(self, words: torch.Tensor) -> torch.Tensor:
        return self.classes(self.encoder(self.embedding(words)).mean(dim=1))


def inputs() -> dict[str, Any]:
    return {"words": synthetic.sentences(16, seed=1)[0]}


def skeleton() -> Any:
    return Classifier()


def build() -> Any:
    return torch_tools.train(skeleton(), synthetic.sentences(128, seed=0))
