"""A hybridized Gluon block, exported as a symbol and its parameters."""

import os
import re
from typing import Any

import mxnet as mx


def save(model: Any, path: str) -> None:
    model.export(os.path.join(path, "model"))


def load(path: str) -> Any:
    graph = os.path.join(path, "model-symbol.json")
    parameters = os.path.join(path, "model-0000.params")
    symbol = mx.sym.load(graph)
    # Exporting names the inputs `data`, or `data0`, `data1` and so on.
    names = [name for name in symbol.list_inputs() if re.fullmatch(r"data\d*", name)]
    names.sort(key=lambda name: (len(name), name))
    if hasattr(mx.gluon.SymbolBlock, "imports"):
        return mx.gluon.SymbolBlock.imports(graph, names, parameters)
    block = mx.gluon.SymbolBlock(symbol, [mx.sym.var(name) for name in names])
    block.collect_params().load(parameters, mx.cpu())
    return block
