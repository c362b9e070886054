"""Finds inputs that a module takes, by trying a few in turn."""

import itertools
from typing import Any, Callable, Dict, Iterator, List, Tuple

import numpy as np
import torch

from crossload_plugins.torch.worker.suite import variants
from crossload_plugins.torch.worker.suite.arguments import CHANNELS, ROWS, WIDTH, sides

Inputs = Dict[str, Any]
Shape = Tuple[int, ...]
Draw = Callable[[Shape], Any]

_TABLE = (8, WIDTH)
# These would take any target without a word, but are meant for 1 and -1.
_SIGNED = ("CosineEmbeddingLoss", "HingeEmbeddingLoss", "MarginRankingLoss", "SoftMarginLoss")


def find(subject: str, construct: Callable[[], Any]) -> Inputs:
    """Each try has a new module, since a lazy one keeps the first shape that it sees."""
    errors: List[Exception] = []
    for inputs in _candidates(subject, construct()):
        try:
            outputs = floats(construct().eval()(*map(torch.from_numpy, inputs.values())))
        except Exception as error:
            errors.append(error)
            continue
        if all(output.isfinite().all() for output in outputs):
            return inputs
    raise errors[0] if errors else ValueError("its outputs are not finite.")


def floats(result: Any) -> List[Any]:
    """The floating-point tensors in what a module returns."""
    if isinstance(result, tuple):
        return [tensor for part in result for tensor in floats(part)]
    return [result] if torch.is_tensor(result) and result.is_floating_point() else []


def _candidates(subject: str, module: Any) -> Iterator[Inputs]:
    if subject == "CTCLoss":
        yield _transcripts()
        return
    parameters = variants.named_parameters(type(module).forward).values()
    names = [p.name for p in parameters if p.default is p.empty] or ["input"]
    # What has no weights needs large values, to reach each branch of such as ReLU6.
    scale = 1 if list(module.parameters()) else 4
    draws: List[Draw] = [lambda shape: _normal(shape) * scale, _fractions, _indexes]
    targets = [_sign_per_row, _signs] if subject in _SIGNED else [_classes, _fractions, _indexes]
    for draw, shape, target in itertools.product(draws, _shapes(subject, module), targets):
        particular = {"target": target, "target_": target, "var": _fractions, "indices": _places}
        yield {name: particular.get(name, draw)(shape) for name in names}


def _shapes(subject: str, module: Any) -> List[Shape]:
    sequence, image, volume = ((ROWS, CHANNELS, *[WIDTH] * n) for n in (1, 2, 3))
    if subject == "Fold":
        return [(ROWS, 18, blocks**2) for blocks in (WIDTH, 4, 3)]
    if subject == "NLLLoss2d":
        return [(ROWS, WIDTH, WIDTH, WIDTH)]
    if sides(subject):
        return [shape for shape in (sequence, image, volume) if len(shape) - 2 == sides(subject)]
    if "Loss" in subject or isinstance(module, torch.nn.EmbeddingBag):
        return [_TABLE]
    return [sequence, image, volume, _TABLE]


def _normal(shape: Shape) -> Any:
    return np.random.normal(size=shape).astype("float32")


def _fractions(shape: Shape) -> Any:
    return np.random.uniform(0.05, 0.95, shape).astype("float32")


def _indexes(shape: Shape) -> Any:
    return np.random.randint(WIDTH, size=shape, dtype="int64")


def _classes(shape: Shape) -> Any:
    return _indexes(shape[:1] + shape[2:])


def _signs(shape: Shape) -> Any:
    return np.sign(_normal(shape))


def _sign_per_row(shape: Shape) -> Any:
    return _signs(shape[:1])


def _places(shape: Shape) -> Any:
    """Where unpooling puts each value. No two share a place."""
    places = np.random.permutation(2 * int(np.prod(shape[2:])) - 1)[: np.prod(shape[2:])]
    return np.broadcast_to(places.reshape(shape[2:]), shape).astype("int64", order="C")


def _transcripts() -> Inputs:
    steps, letters = 10, 3
    return {
        "log_probs": torch.from_numpy(_normal((steps, ROWS, WIDTH))).log_softmax(2).numpy(),
        "targets": np.random.randint(1, WIDTH, (ROWS, letters), "int64"),
        "input_lengths": np.full(ROWS, steps, "int64"),
        "target_lengths": np.full(ROWS, letters, "int64"),
    }
