"""What the PyTorch recipes share."""

from typing import Any

import synthetic
import torch


def train(model: Any, data: tuple[Any, Any]) -> Any:
    x, labels = map(torch.from_numpy, data)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    losses = []
    for _ in range(20):
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(x), labels)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    synthetic.require_learning(losses)
    return model.eval()
