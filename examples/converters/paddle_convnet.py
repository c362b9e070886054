"""A convolutional network with batch normalisation, in Paddle."""

from typing import Any

import paddle
import synthetic
from paddle import nn


def inputs() -> dict[str, Any]:
    return {"images": synthetic.images(16, seed=1)[0]}


def build() -> Any:
    layers = nn.Conv2D(1, 6, 3), nn.BatchNorm2D(6), nn.ReLU(), nn.MaxPool2D(4), nn.Flatten()
    model = nn.Sequential(*layers, nn.Linear(54, synthetic.CLASSES))
    images, labels = map(paddle.to_tensor, synthetic.images(128, seed=0))
    optimizer, losses = paddle.optimizer.Adam(0.01, parameters=model.parameters()), []
    for _ in range(20):
        optimizer.clear_grad()
        loss = nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        losses.append(float(loss))
    synthetic.require_learning(losses)
    # An inference model is saved with the shapes that it takes.
    taken = paddle.static.InputSpec([None, 1, synthetic.SIDE, synthetic.SIDE], name="images")
    return paddle.jit.to_static(model, [taken], full_graph=True)
