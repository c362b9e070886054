"""Small seeded data sets that a model can learn in a second. This runs on Python 3.6 too."""

from typing import Any, Sequence, Tuple

import numpy as np

CLASSES = 4
SIDE = 16
STEPS = 10
WORDS = 32


def images(count: int, seed: int) -> Tuple[Any, Any]:
    """Noisy pictures, as (count, 1, SIDE, SIDE). The class is the quadrant that is brighter."""
    random = np.random.RandomState(seed)
    labels = random.randint(CLASSES, size=count).astype("int64")
    pictures = random.normal(size=(count, 1, SIDE, SIDE)).astype("float32")
    half = SIDE // 2
    for picture, label in zip(pictures, labels):
        row, column = divmod(label, 2)
        picture[0, row * half : (row + 1) * half, column * half : (column + 1) * half] += 0.5
    return pictures, labels


def sentences(count: int, seed: int) -> Tuple[Any, Any]:
    """Word ids, as (count, STEPS). Each class favours its own part of the vocabulary."""
    random = np.random.RandomState(seed)
    labels = random.randint(CLASSES, size=count).astype("int64")
    share = WORDS // CLASSES
    favoured = labels[:, None] * share + random.randint(share, size=(count, STEPS))
    anything = random.randint(WORDS, size=(count, STEPS))
    words = np.where(random.uniform(size=(count, STEPS)) < 0.5, favoured, anything)
    return words.astype("int64"), labels


def require_learning(losses: Sequence[float]) -> None:
    """A model that has not learned is close to its skeleton, and would prove little."""
    print(f"loss: {losses[0]:.3f} -> {losses[-1]:.3f}")
    if not losses[-1] < 0.8 * losses[0]:
        raise RuntimeError(f"the loss did not fall: {list(losses)}")
