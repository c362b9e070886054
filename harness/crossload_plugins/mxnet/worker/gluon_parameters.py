"""A Gluon block's parameters."""

from typing import Any

import mxnet as mx

from crossload_worker.sdk.hooks import (
    FormatHooks,
)


def save(model: Any, path: str) -> None:
    # Before 1.2.1 there is only save_params, which names parameters by prefix and not by place.
    write = getattr(model, "save_parameters", None) or model.save_params
    write(path)


def restore(model: Any, path: str) -> None:
    read = getattr(model, "load_parameters", None) or model.load_params
    read(path, mx.cpu())


HOOKS = FormatHooks(restore=restore, save=save)
