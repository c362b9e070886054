"""A hybridized Gluon block, exported as a symbol and its parameters."""

import re
from typing import Any

import mxnet as mx

from crossload_plugins.mxnet.worker.mxnet_checkpoint import prefix_and_epoch
from crossload_worker.sdk.hooks import (
    FormatHooks,
    Options,
)


def save(model: Any, path: str) -> None:
    model.export(*prefix_and_epoch(path))


def load(parameters: str, options: Options) -> Any:
    graph = prefix_and_epoch(parameters)[0] + "-symbol.json"
    symbol = mx.sym.load(graph)
    # Exporting names the inputs `data`, or `data0`, `data1` and so on.
    names = [name for name in symbol.list_inputs() if re.fullmatch(r"data\d*", name)]
    names.sort(key=lambda name: (len(name), name))
    if not names:  # A symbol that was built by hand takes whatever has no saved value.
        saved = {name.partition(":")[2] for name in mx.nd.load(parameters)}
        names = [name for name in symbol.list_inputs() if name not in saved]
    if hasattr(mx.gluon.SymbolBlock, "imports"):
        return mx.gluon.SymbolBlock.imports(graph, names, parameters)
    block = mx.gluon.SymbolBlock(symbol, [mx.sym.var(name) for name in names])
    block.collect_params().load(parameters, mx.cpu())
    return block


HOOKS = FormatHooks(load=load, save=save)
