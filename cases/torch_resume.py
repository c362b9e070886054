"""A PyTorch checkpoint, which must go on training as the model in memory does."""

import os
from typing import Any

import synthetic
import torch
from torch import nn

RATE, STEPS = 0.01, 5


def inputs() -> dict[str, Any]:
    return dict(zip(("images", "labels"), synthetic.images(32, seed=1)))


def skeleton() -> dict[str, Any]:
    layers = nn.Linear(synthetic.SIDE**2, 8), nn.Tanh(), nn.Linear(8, synthetic.CLASSES)
    net = nn.Sequential(nn.Flatten(), *layers)
    optimizer = torch.optim.Adam(net.parameters(), RATE)
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, step_size=12, gamma=0.5)
    return {"net": net, "optimizer": optimizer, "schedule": schedule}


def _train(parts: dict[str, Any], data: Any, steps: int) -> list[float]:
    images, labels = map(torch.from_numpy, data)
    losses = []
    for _ in range(steps):
        parts["optimizer"].zero_grad()
        loss = nn.functional.cross_entropy(parts["net"](images), labels)
        loss.backward()
        parts["optimizer"].step()
        parts["schedule"].step()
        losses.append(loss.item())
    return losses


def build() -> dict[str, Any]:
    parts = skeleton()
    synthetic.require_learning(_train(parts, synthetic.images(128, seed=0), steps=10))
    return parts


def save(parts: dict[str, Any], path: str) -> None:
    states = {name: part.state_dict() for name, part in parts.items()}
    torch.save(states, os.path.join(path, "checkpoint.pt"))


def load(path: str) -> dict[str, Any]:
    parts, states = skeleton(), torch.load(os.path.join(path, "checkpoint.pt"))
    for name, part in parts.items():
        part.load_state_dict(states[name])
    return parts


def infer(parts: dict[str, Any], inputs: dict[str, Any]) -> Any:
    return parts["net"](torch.from_numpy(inputs["images"]))


def resume(parts: dict[str, Any], inputs: dict[str, Any]) -> dict[str, Any]:
    def weights() -> Any:
        return nn.utils.parameters_to_vector(parts["net"].parameters())

    before = weights()
    losses = _train(parts, inputs.values(), STEPS)
    # In units of a step, since a small one would hide inside the tolerance.
    return {"losses": torch.tensor(losses), "change": (weights() - before) / (RATE * STEPS)}
