"""TensorFlow 1's graphs and sessions, which TensorFlow 2 keeps under compat.v1."""

import re
from typing import Any, Dict, List, Sequence, Set

import tensorflow as tf

from crossload_worker.base import scope
from crossload_worker.sdk.hooks import (
    Options,
)
from crossload_worker.sdk.signatures import Input, Runner, dimensions, fit, short

v1 = getattr(tf.compat, "v1", tf)

# What saving, initialising and training add to a graph.
_HOUSEKEEPING = re.compile(r"Save|Restore|Assign|Apply|.*Summary|NoOp|Assert|.*Initialized")
_SCOPES = re.compile(r"(^|/)(save|gradients|Initializer)(_\d+)?/")
_SOURCES = ("Const", "Placeholder", "PlaceholderWithDefault", "VariableV2", "VarHandleOp")


def describe(name: str, tensor: Any, optional: bool = False) -> Input:
    shape = None if tensor.shape.ndims is None else dimensions(tensor.shape.as_list())
    dtype = "str" if tensor.dtype == tf.string else tensor.dtype.base_dtype.name
    return Input(name, shape, dtype, optional)


def runner(session: Any, options: Options) -> Runner:
    """From the tensors that are fed to those that are named, or else that nothing consumes."""
    graph = session.graph
    named = [graph.get_tensor_by_name(_long(name)) for name in options.get("outputs", [])]
    outputs = {short(tensor.name): tensor for tensor in named or _leaves(graph)}
    given = set(map(_long, options.get("fed", [])))
    inputs = [
        tensor
        for op in graph.get_operations()
        for tensor in op.outputs
        if op.type.startswith("Placeholder") or tensor.name in given
    ]
    needed = _ancestors([t.op for t in outputs.values()], {tensor.op for tensor in inputs})
    return between(session, {short(t.name): t for t in inputs if t.op in needed}, outputs)


def between(session: Any, inputs: Dict[str, Any], outputs: Dict[str, Any]) -> Runner:
    signature = [describe(n, t, t.op.type == "PlaceholderWithDefault") for n, t in inputs.items()]

    def call(given: Dict[str, Any]) -> Any:
        return scope.call(
            session, "run", outputs, {inputs[n]: values for n, values in given.items()}
        )

    def prepare(given: Any) -> Any:
        # A graph is often fed more than the chosen outputs depend on.
        used = {n: v for n, v in given.items() if short(n) in inputs}
        return fit(
            used if len(used) == len(inputs) and isinstance(given, dict) else given, signature
        )

    fed, fetched = ({name: t.name for name, t in side.items()} for side in (inputs, outputs))
    return Runner(call, signature, prepare=prepare, tensors=(fed, fetched))


def frozen(session: Any, outputs: Sequence[Any] = ()) -> Any:
    """What computes these tensors, or else the graph's ends, with its weights as constants."""
    ends = [tensor.op.name for tensor in outputs or _leaves(session.graph)]
    return v1.graph_util.convert_variables_to_constants(session, session.graph_def, ends)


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


def _ancestors(pending: List[Any], fed: Set[Any]) -> Set[Any]:
    found = set()
    while pending:
        op = pending.pop()
        if op not in found:
            found.add(op)
            if op not in fed:
                pending += [*(tensor.op for tensor in op.inputs), *op.control_inputs]
    return found


def _long(name: str) -> str:
    return name if ":" in name else name + ":0"
