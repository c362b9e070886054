"""Moves each of a model's weights by up to one unit in its last place."""

from typing import Any, Optional

import numpy as np

from crossload_worker.sdk import adapters
from crossload_worker.sdk.hooks import AdapterHooks, Unsupported

_CHUNK = 1 << 16
# In a float32, this is the last place of a bfloat16.
_BFLOAT16_UNIT = 1 << 16
# Beyond this a value stands for infinity, as in an attention mask.
_HUGE = 1e30


class Mover:
    """Gives a copy of an array with each value moved up, down or not at all."""

    def __init__(self, seed: int) -> None:
        self._random = np.random.RandomState(seed)
        self.has_moved = False

    def __call__(self, values: Any, dtype: Optional[str] = None) -> Any:
        moved = np.array(values, order="C")
        if moved.dtype.kind != "f" or moved.itemsize > 8 or not moved.dtype.isnative:
            return moved
        flat = moved.reshape(-1)
        chunks = [flat[start : start + _CHUNK] for start in range(0, flat.size, _CHUNK)]
        with np.errstate(all="ignore"):
            # Whole numbers alone are a mask, a count or a place, and were never rounded.
            if any((np.abs(chunk - np.rint(chunk)) > 0).any() for chunk in chunks):
                self.has_moved = True
                for chunk in chunks:
                    self._move(chunk, _BFLOAT16_UNIT if dtype == "bfloat16" else 1)
        return moved

    def _move(self, chunk: Any, unit: int) -> None:
        bits = chunk.view(f"i{chunk.itemsize}")
        steps = self._random.randint(-1, 2, chunk.size, dtype=bits.dtype)
        size = np.abs(chunk)
        steps *= (size > 0) & (size < min(_HUGE, float(np.finfo(chunk.dtype).max)))
        bits += steps * unit


def nudge(model: Any, seed: int) -> Any:
    """Give the model to run. It may be a container or an object that holds several."""
    move = Mover(seed)
    nudged = model
    for part in list(adapters.parts(model, whole=lambda part: bool(_holder(part)))):
        adapter = _holder(part) or adapters.caller(part)
        if not adapter:
            continue
        moved = adapter.nudge(part, move) if adapter.nudge else None
        if moved is None or (moved is not part and part is not model):
            raise Unsupported(f"the weights of a {type(part).__name__} cannot be moved")
        if part is model:
            nudged = moved
    if not move.has_moved:
        raise Unsupported(f"a {type(model).__name__} has no weights that can be moved")
    return nudged


def _holder(part: Any) -> Optional[AdapterHooks]:
    return next((a for a in adapters.in_use() if a.holds_weights and a.holds_weights(part)), None)
