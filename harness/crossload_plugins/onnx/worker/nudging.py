"""Moves the weights of an ONNX model in a copy of its bytes, where each keeps its size."""

import os
import tempfile
from typing import Any, Dict, List

import numpy as np

from crossload_plugins.onnx.worker.protobuf import integer, texts, values
from crossload_worker.sdk.hooks import Move, Unsupported

# The fields of onnx.proto, by message.
_MODEL_GRAPH = 7
_GRAPH_NODE, _GRAPH_WEIGHT = 1, 5
_NODE_INPUT, _NODE_OUTPUT, _NODE_TYPE, _NODE_ATTRIBUTE = 1, 2, 4, 5
_ATTRIBUTE_NAME, _ATTRIBUTE_TENSOR, _ATTRIBUTE_GRAPH, _ATTRIBUTE_FLOATS = 1, 5, 6, 7
_TENSOR_SIZES, _TENSOR_TYPE, _TENSOR_NAME, _TENSOR_EXTERNAL = 1, 2, 8, 13
_TENSOR_DATA = (4, 9, 10)
_ENTRY_KEY, _ENTRY_VALUE = 1, 2
_DTYPES = {1: "float32", 10: "float16", 11: "float64", 16: "bfloat16"}
# The linear and kernel models of ai.onnx.ml keep their weights in these attributes.
_WEIGHT_LISTS = {"coefficients", "intercepts", "support_vectors", "rho", "offset", "scale"}
# Their float inputs decide a shape.
_SHAPING = {"Resize", "Upsample", "Range"}


def nudge(model: Any, move: Move) -> Any:
    """It takes a ModelProto or a session, and changes either in place."""
    if hasattr(model, "SerializeToString"):
        model.ParseFromString(bytes(_Patcher(move, ".").patch(model.SerializeToString())))
        return model
    path, content = model._model_path, model._model_bytes
    if path:
        with open(path, "rb") as file:
            content = file.read()
    patcher = _Patcher(move, os.path.dirname(path or ""))
    files = {"nudged.onnx": patcher.patch(content), **patcher.external}
    with tempfile.TemporaryDirectory() as folder:
        for name, data in files.items():
            os.makedirs(os.path.dirname(os.path.join(folder, name)), exist_ok=True)
            with open(os.path.join(folder, name), "wb") as copy:
                copy.write(data)
        _reopen(model, os.path.join(folder, "nudged.onnx"))
    return model


def _reopen(session: Any, path: str) -> None:
    providers, known = session.get_providers(), session.get_provider_options()
    options = [known.get(name, {}) for name in providers]
    session.__init__(path, session.get_session_options(), providers, options)


class _Patcher:
    def __init__(self, move: Move, folder: str) -> None:
        self._move = move
        self._folder = folder
        # The files of weights beside the model, by their paths from it.
        self.external: Dict[str, bytearray] = {}

    def patch(self, model: bytes) -> bytearray:
        patched = bytearray(model)
        for graph in values(memoryview(patched), _MODEL_GRAPH):
            self._patch_graph(graph)
        return patched

    def _patch_graph(self, graph: memoryview) -> None:
        nodes = [(node, texts(node, _NODE_TYPE)[0]) for node in values(graph, _GRAPH_NODE)]
        if any(kind.startswith("TreeEnsemble") for _, kind in nodes):
            raise Unsupported("a tree's answers jump at its splits, so it has no noise floor")
        fixed = {n for node, kind in nodes if kind in _SHAPING for n in texts(node, _NODE_INPUT)}
        for tensor in values(graph, _GRAPH_WEIGHT):
            self._patch_tensor(tensor, fixed.isdisjoint(texts(tensor, _TENSOR_NAME)))
        for node, _ in nodes:
            for attribute in values(node, _NODE_ATTRIBUTE):
                for tensor in values(attribute, _ATTRIBUTE_TENSOR):
                    self._patch_tensor(tensor, fixed.isdisjoint(texts(node, _NODE_OUTPUT)))
                for inner in values(attribute, _ATTRIBUTE_GRAPH):
                    self._patch_graph(inner)
                if _WEIGHT_LISTS.intersection(texts(attribute, _ATTRIBUTE_NAME)):
                    self._patch_values(values(attribute, _ATTRIBUTE_FLOATS), "float32")

    def _patch_tensor(self, tensor: memoryview, may_move: bool) -> None:
        # A file is copied even if nothing in it moves.
        pieces = self._find_external(tensor)
        pieces = pieces or [piece for field in _TENSOR_DATA for piece in values(tensor, field)]
        dtype = _DTYPES.get(integer(tensor, _TENSOR_TYPE))
        # A scalar is a setting, such as an epsilon, by which a runtime knows what it can fuse.
        if dtype and may_move and values(tensor, _TENSOR_SIZES):
            self._patch_values(pieces, dtype)

    def _find_external(self, tensor: memoryview) -> List[memoryview]:
        entries = values(tensor, _TENSOR_EXTERNAL)
        place = {texts(e, _ENTRY_KEY)[0]: "".join(texts(e, _ENTRY_VALUE)) for e in entries}
        if "location" not in place:
            return []
        name = os.path.normpath(place["location"])
        if os.path.isabs(name) or name.split(os.sep)[0] == os.pardir:
            raise Unsupported("it has weights outside its own folder")
        if name not in self.external:
            with open(os.path.join(self._folder, name), "rb") as file:
                self.external[name] = bytearray(file.read())
        rest = memoryview(self.external[name])[int(place.get("offset", 0)) :]
        return [rest[: int(place.get("length", len(rest)))]]

    def _patch_values(self, pieces: List[memoryview], dtype: str) -> None:
        data = b"".join(pieces)
        if not data:
            return
        if dtype == "bfloat16":
            wide = (np.frombuffer(data, "uint16").astype("uint32") << 16).view("float32")
            moved = (self._move(wide, dtype).view("uint32") >> 16).astype("uint16")
        else:
            moved = self._move(np.frombuffer(data, dtype))
        rest = memoryview(moved.tobytes())
        for piece in pieces:
            piece[:], rest = rest[: len(piece)], rest[len(piece) :]
