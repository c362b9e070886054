"""The nodes of an MXNet symbol, and Gluon's blocks."""

from functools import partial
from typing import Any, Dict, Iterator, Tuple

import mxnet as mx

from crossload_worker.sdk.hooks import (
    LayerHooks,
    Record,
)
from crossload_worker.sdk.layers import after

_Module: Any = getattr(getattr(mx, "mod", None), "Module", ())


def prepare(record: Record) -> None:
    """On the class, since inference can go through a copy of the model."""

    def recorded(module: Any, batch: Any, is_train: Any = None) -> None:
        forward(module, batch, is_train)
        if is_train is False or not module.for_training:
            given = dict(zip(module.data_names, batch.data))
            _run(module.symbol, dict(weights(module), **given), record)

    if _Module:
        forward = _Module.forward
        _Module.forward = recorded


def attach(part: Any, record: Record) -> None:
    if isinstance(part, mx.gluon.SymbolBlock):
        part.forward = partial(_through_symbol, part, part.forward, record)
    elif isinstance(part, mx.gluon.Block):
        part.hybridize(False)
        for name, block in _blocks(part, ""):
            block.forward = after(block.forward, name, record)


def weights(part: Any) -> Dict[str, Any]:
    if isinstance(part, _Module):
        groups = part.get_params() if part.binded else (part._arg_params, part._aux_params)
        return {name: value for group in groups for name, value in group.items()}
    if isinstance(part, mx.gluon.SymbolBlock):
        return {name: parameter.data() for name, parameter in part.collect_params().items()}
    blocks = _blocks(part, "") if isinstance(part, mx.gluon.Block) else ()
    return {
        f"{name}.{key}": parameter.data()
        for name, block in blocks
        for key, parameter in getattr(block, "_reg_params", {}).items()
    }


def _blocks(block: Any, name: str) -> Iterator[Tuple[str, Any]]:
    """By their places, as their names count every block that the process has made."""
    children = block._children
    for key, child in children.items() if hasattr(children, "items") else enumerate(children):
        # 2.0 holds weak references.
        child = child if isinstance(child, mx.gluon.Block) else child()
        yield from _blocks(child, f"{name}.{key}" if name else str(key))
    if name or not children:
        yield name or type(block).__name__, block


def _through_symbol(block: Any, forward: Any, record: Record, *given: Any) -> Any:
    inputs, symbol = block._cached_graph
    _run(symbol, dict(weights(block), **{i.name: x for i, x in zip(inputs, given)}), record)
    return forward(*given)


def _run(symbol: Any, values: Dict[str, Any], record: Record) -> None:
    if hasattr(symbol, "as_nd_ndarray"):
        values = {name: value.as_nd_ndarray() for name, value in values.items()}
    internals = symbol.get_internals()
    inputs = set(symbol.list_inputs())
    names = internals.list_outputs()
    nodes = [internals[place] for place, name in enumerate(names) if name not in inputs]
    group = mx.sym.Group(nodes)
    context = next(reversed(list(values.values()))).context
    arguments = group.list_arguments()
    shapes = group.infer_shape(**{n: values[n].shape for n in arguments if n in values})[0]

    def value(name: str, shape: Any = None) -> Any:
        # Labels are not given, and count for nothing in inference.
        return (values[name] if name in values else mx.nd.zeros(shape)).as_in_context(context)

    bind = getattr(group, "bind", None) or group._bind
    states = list(map(value, group.list_auxiliary_states()))
    executor = bind(
        context, list(map(value, arguments, shapes)), grad_req="null", aux_states=states
    )
    for node, result in zip(nodes, executor.forward(is_train=False)):
        record(node.name, result)


HOOKS = LayerHooks(weights=weights, attach=attach, prepare=prepare)
