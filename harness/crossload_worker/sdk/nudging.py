"""Moves each of a model's weights by up to one unit in its last place."""

from typing import Any

from crossload_worker.sdk.hooks import Unsupported


def nudge(model: Any, seed: int) -> Any:
    raise Unsupported("its weights cannot be moved")
