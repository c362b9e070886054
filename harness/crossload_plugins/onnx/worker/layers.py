"""The nodes of an ONNX graph. The onnx package is not needed, as a server seldom has it.

Each session gets a twin in which every node's result and every weight is an output, and the twin
answers in its place.
"""

import os
import shutil
import tempfile
from typing import Any, Dict, List, Tuple

import onnxruntime

from crossload_plugins.onnx.worker.protobuf import texts, values
from crossload_worker.sdk.hooks import (
    LayerHooks,
    Record,
)

# The fields of onnx.proto.
_GRAPH = 7
_NODE = 1
_WEIGHT = 5
_OUTPUT = 12
_NODE_OUTPUT = 2
_NODE_NAME = 3
_NODE_TYPE = 4
_WEIGHT_NAME = 8
_VALUE_NAME = 1
_weights: Dict[str, Any] = {}


def prepare(record: Record) -> None:
    session = onnxruntime.InferenceSession
    construct, run = session.__init__, session.run

    def constructed(self: Any, source: Any, *more: Any, **named: Any) -> None:
        construct(self, source, *more, **named)
        extended, self.nodes, self.weights = _add_outputs(source, self)
        self.twin = object.__new__(session)
        construct(self.twin, extended, *more, **named)

    def ran(self: Any, wanted: Any, feed: Any, *more: Any, **named: Any) -> List[Any]:
        names = [output.name for output in self.twin.get_outputs()]
        found = dict(zip(names, run(self.twin, names, feed, *more, **named)))
        for node, results in self.nodes:
            record(node, [found[name] for name in results if hasattr(found[name], "shape")])
        _weights.update({name: found[name] for name in self.weights})
        return [found[name] for name in wanted or (o.name for o in self.get_outputs())]

    session.__init__ = constructed
    session.run = ran


def weights(part: Any) -> Dict[str, Any]:
    return _weights


def _add_outputs(source: Any, session: Any) -> Tuple[Any, List[Tuple[str, List[str]]], List[str]]:
    """The model with more outputs, its nodes with their results, and its weights."""
    if isinstance(source, bytes):
        model = source
    else:
        with open(source, "rb") as file:
            model = file.read()
    graphs = values(memoryview(model), _GRAPH)
    nodes = []
    for node in (node for graph in graphs for node in values(graph, _NODE)):
        results = list(filter(None, texts(node, _NODE_OUTPUT)))
        unnamed = f"{texts(node, _NODE_TYPE)[0]}:{results[0]}"
        nodes.append(("".join(texts(node, _NODE_NAME)) or unnamed, results))
    held = [texts(weight, _WEIGHT_NAME)[0] for graph in graphs for weight in values(graph, _WEIGHT)]
    present = {output.name for output in session.get_outputs()}
    added = [n for n in [*(n for _, results in nodes for n in results), *held] if n not in present]
    # A message that follows another is merged into it.
    outputs = (_field(_OUTPUT, _field(_VALUE_NAME, name.encode())) for name in added)
    model += _field(_GRAPH, b"".join(outputs))
    if isinstance(source, bytes):
        return model, nodes, held
    # Its weights may be in files beside it.
    folder, name = os.path.split(os.path.abspath(source))
    path = os.path.join(shutil.copytree(folder, os.path.join(tempfile.mkdtemp(), "twin")), name)
    os.unlink(path)
    with open(path, "wb") as twin:
        twin.write(model)
    return path, nodes, held


def _field(number: int, value: bytes) -> bytes:
    size = len(value)
    head = bytes([number << 3 | 2])
    while size > 0x7F:
        head = head + bytes([size & 0x7F | 0x80])
        size = size >> 7
    return head + bytes([size]) + value


HOOKS = LayerHooks(weights=weights, prepare=prepare)
