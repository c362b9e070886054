"""The nodes of a serialised graph and their attributes, read without the onnx package."""

from typing import Any, List

import numpy as np

from crossload_plugins.onnx.worker.protobuf import integer, texts, values

# By TensorProto's data type: the dtype, and the field that has the values unless they are raw.
_TENSORS = {1: ("<f4", 4), 2: ("u1", 5), 10: ("<f2", 5), 11: ("<f8", 10)}


class Node:
    def __init__(self, message: memoryview) -> None:
        self.inputs, self.outputs = texts(message, 1), texts(message, 2)
        self.operator = texts(message, 4)[0]
        self._attributes = {texts(each, 1)[0]: each for each in values(message, 5)}

    def _values(self, name: str, field: int) -> List[memoryview]:
        return values(self._attributes[name], field) if name in self._attributes else []

    def integers(self, name: str) -> List[int]:
        return _varints(b"".join(self._values(name, 8)))

    def strings(self, name: str) -> List[str]:
        return [bytes(value).decode() for value in self._values(name, 9)]

    def numbers(self, name: str) -> Any:
        """Give a list of floats, or a tensor."""
        for tensor in self._values(name, 5) or self._values(f"{name}_as_tensor", 5):
            dtype, field = _TENSORS[integer(tensor, 2)]
            raw = b"".join(values(tensor, 9))
            if not raw and field == 5:  # Their bits are kept as integers.
                bits = _varints(b"".join(values(tensor, field)))
                raw = np.array(bits, f"<u{np.dtype(dtype).itemsize}").tobytes()
            return np.frombuffer(raw or b"".join(values(tensor, field)), dtype)
        return np.frombuffer(b"".join(self._values(name, 7)), "<f4")


def read_nodes(model: bytes) -> List[Node]:
    return [Node(node) for graph in values(memoryview(model), 7) for node in values(graph, 1)]


def with_outputs(model: bytes, names: List[str]) -> bytes:
    """Protobuf merges a message that is repeated, so a graph of outputs alone is appended."""
    return model + _field(7, b"".join(_field(12, _field(1, name.encode())) for name in names))


def _field(number: int, payload: bytes) -> bytes:
    head, size = [number << 3 | 2], len(payload)
    while size >= 0x80:
        head.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*head, size]) + payload


def _varints(data: bytes) -> List[int]:
    found = []
    value = shift = 0
    for byte in data:
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            found.append(value - (value >> 63 << 64))
            value = shift = 0
    return found
