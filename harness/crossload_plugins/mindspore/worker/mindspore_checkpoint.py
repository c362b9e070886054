"""A MindSpore cell's parameters."""

from typing import Any

import mindspore

from crossload_worker.sdk.hooks import (
    FormatHooks,
)


def save(model: Any, path: str) -> None:
    mindspore.save_checkpoint(model, path)


def restore(model: Any, path: str) -> None:
    # It only logs what it could not load. From 2.0 on, that is the first of two lists.
    left = mindspore.load_param_into_net(model, mindspore.load_checkpoint(path))
    missing = left[0] if isinstance(left, tuple) else left
    if missing:
        raise ValueError(f"the checkpoint has no {', '.join(missing)}.")


HOOKS = FormatHooks(restore=restore, save=save, needs_suffix=True)
