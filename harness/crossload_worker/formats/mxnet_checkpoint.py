"""An MXNet Module's checkpoint: a symbol and its parameters."""

import os
from typing import Any

import mxnet as mx


def save(model: Any, path: str) -> None:
    model.save_checkpoint(os.path.join(path, "model"), 0)


def load(path: str) -> Any:
    prefix = os.path.join(path, "model")
    symbol, parameters, _ = mx.model.load_checkpoint(prefix, 0)
    # The file does not say which arguments are fed: they are those that it has no values for.
    fed = [name for name in symbol.list_arguments() if name not in parameters]
    labels = [name for name in fed if name.endswith("label")]
    data = [name for name in fed if name not in labels]
    return mx.mod.Module.load(prefix, 0, data_names=data, label_names=labels)
