"""An MXNet Module's checkpoint: a symbol and its parameters."""

from typing import Any, Tuple

import mxnet as mx

from crossload_plugins.mxnet.worker.adapter import context
from crossload_worker.sdk.hooks import (
    FormatHooks,
    Options,
)


def prefix_and_epoch(path: str) -> Tuple[str, int]:
    prefix, _, epoch = path[: -len(".params")].rpartition("-")
    return prefix, int(epoch)


def save(model: Any, path: str) -> None:
    model.save_checkpoint(*prefix_and_epoch(path))


def load(path: str, options: Options) -> Any:
    prefix, epoch = prefix_and_epoch(path)
    symbol, parameters, _ = mx.model.load_checkpoint(prefix, epoch)
    # The file does not say which arguments are fed: they are those that it has no values for.
    fed = [name for name in symbol.list_arguments() if name not in parameters]
    labels = [name for name in fed if name.endswith("label")]
    data = [name for name in fed if name not in labels]
    return mx.mod.Module.load(prefix, epoch, data_names=data, label_names=labels, context=context())


HOOKS = FormatHooks(load=load, save=save)
