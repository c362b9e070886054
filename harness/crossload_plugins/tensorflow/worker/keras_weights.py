"""A Keras model's weights alone."""

from typing import Any

from crossload_worker.sdk.hooks import (
    FormatHooks,
)


def save(model: Any, path: str) -> None:
    model.save_weights(path)


def restore(model: Any, path: str) -> None:
    model.load_weights(path)


HOOKS = FormatHooks(restore=restore, save=save, needs_suffix=True)
