"""Softmax regression in plain numpy, saved as a pickle."""

import pickle
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[np.float64]]


def inputs() -> Arrays:
    return {"x": np.random.RandomState(1).normal(size=(16, 4))}


def build() -> Arrays:
    x = np.random.RandomState(0).normal(size=(256, 4))
    target = np.eye(3)[x[:, :3].argmax(axis=1)]
    model = {"weights": np.zeros((4, 3))}
    for _ in range(50):
        error = infer(model, {"x": x})["probabilities"] - target
        model["weights"] -= 0.5 * x.T @ error / len(x)
    return model


def save(model: Arrays, path: str) -> None:
    Path(path, "model.pkl").write_bytes(pickle.dumps(model))


def load(path: str) -> Arrays:
    model: Arrays = pickle.loads(Path(path, "model.pkl").read_bytes())
    return model


def infer(model: Arrays, inputs: Arrays) -> Arrays:
    scores = np.exp(inputs["x"] @ model["weights"])
    return {"probabilities": scores / scores.sum(axis=1, keepdims=True)}
