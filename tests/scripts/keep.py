"""What the training scripts share."""

import os

import numpy as np

RANDOM = np.random.RandomState(0)
for folder in ("models", "inputs", "expected"):
    os.makedirs(folder, exist_ok=True)


def normal(*shape):
    return RANDOM.normal(size=shape).astype("float32")


def keep(name, inputs, outputs):
    """Record what the model in memory gave, and return the path to save it at."""
    for folder, arrays in (("inputs", inputs), ("expected", outputs)):
        path = os.path.join(folder, os.path.splitext(name)[0] + ".npz")
        np.savez(path, **arrays) if isinstance(arrays, dict) else np.savez(path, arrays)
    return os.path.join("models", name)
