"""TensorFlow 1's graphs and sessions, which TensorFlow 2 keeps under compat.v1."""

import re
from typing import Any, Dict, List, Optional, Set

import tensorflow as tf

from crossload_worker.signatures import Input, Runner, dimensions

v1 = getattr(tf.compat, "v1", tf)

# What saving, initialising and training add to a graph.
_HOUSEKEEPING = re.compile(r"Save|Restore|Assign|Apply|.*Summary|NoOp|Assert|.*Initialized")
_SCOPES = re.compile(r"(^|/)(save|gradients|Initializer)(_\d+)?/")
_SOURCES = ("Const", "Placeholder", "PlaceholderWithDefault", "VariableV2", "VarHandleOp")


def describe(name: str, tensor: Any, optional: bool = False) -> Input:
    shape = None if tensor.shape.ndims is None else dimensions(tensor.shape.as_list())
    dtype = "str" if tensor.dtype == tf.string else tensor.dtype.base_dtype.name
    return Input(name, shape, dtype, optional)


def runner(session: Any, names: Optional[List[str]]) -> Runner:
    """For these output tensors, or else for those that nothing consumes."""
    graph = session.graph
    named = [graph.get_tensor_by_name(n if ":" in n else n + ":0") for n in names or []]
    outputs = {_short(tensor): tensor for tensor in named or _leaves(graph)}
    fed = [op for op in graph.get_operations() if op.type.startswith("Placeholder")]
    needed = _ancestors([tensor.op for tensor in outputs.values()])
    return between(session, {op.name: op.outputs[0] for op in fed if op in needed}, outputs)


def between(session: Any, inputs: Dict[str, Any], outputs: Dict[str, Any]) -> Runner:
    def call(given: Dict[str, Any]) -> Any:
        return session.run(outputs, {inputs[name]: values for name, values in given.items()})

    signature = [describe(n, t, t.op.type == "PlaceholderWithDefault") for n, t in inputs.items()]
    return Runner(call, signature)


def _leaves(graph: Any) -> List[Any]:
    """The ends of what is computed from the placeholders, leaving training and saving aside."""
    live: Set[Any] = set()
    pending = [op for op in graph.get_operations() if op.type.startswith("Placeholder")]
    while pending:
        op = pending.pop()
        if op not in live and not _HOUSEKEEPING.match(op.type) and not _SCOPES.search(op.name):
            live.add(op)
            pending += _consumers(op)
    ends = [op for op in graph.get_operations() if op in live and not live & set(_consumers(op))]
    return [op.outputs[0] for op in ends if op.outputs and op.type not in _SOURCES]


def _consumers(op: Any) -> List[Any]:
    return [consumer for tensor in op.outputs for consumer in tensor.consumers()]


def _ancestors(pending: List[Any]) -> Set[Any]:
    found = set()
    while pending:
        op = pending.pop()
        if op not in found:
            found.add(op)
            pending += [*(tensor.op for tensor in op.inputs), *op.control_inputs]
    return found


def _short(tensor: Any) -> str:
    return re.sub(":0$", "", tensor.name)
