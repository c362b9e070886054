"""A graph's tensors, sequences and optionals, as the named arrays that can be stored."""

from typing import Any, Dict, Iterable, Mapping, Optional, Tuple

import numpy as np
import onnx
from onnx import numpy_helper

Arrays = Dict[str, Any]


def why_not_stored(graph: Any) -> Optional[str]:
    for value in (*graph.input, *graph.output):
        declared = value.type
        while declared.WhichOneof("value") in ("sequence_type", "optional_type"):
            declared = getattr(declared, declared.WhichOneof("value")).elem_type
        if declared.WhichOneof("value") in ("map_type", "sparse_tensor_type"):
            return f"{value.name} is a map or a sparse tensor, which is not stored"
    return None


def pack(values: Iterable[Tuple[str, Any]]) -> Arrays:
    """A sequence becomes `x.length`, `x.0` and so on. An empty optional becomes `x.absent`."""
    arrays: Arrays = {}
    for name, given in values:
        value = _from_proto(given)
        if value is None:
            arrays[f"{name}.absent"] = np.array(True)
        elif isinstance(value, list):
            arrays[f"{name}.length"] = np.array(len(value), "int64")
            arrays.update(pack((f"{name}.{n}", item) for n, item in enumerate(value)))
        else:
            # A copy, as a sequence that ONNX Runtime returns can point into its inputs.
            arrays[name] = _with_text(np.array(value))
    return arrays


def unpack(arrays: Mapping[str, Any], name: str) -> Any:
    """Give one value as ONNX Runtime takes it."""
    if f"{name}.absent" in arrays:
        return None
    if f"{name}.length" in arrays:
        return [unpack(arrays, f"{name}.{n}") for n in range(int(arrays[f"{name}.length"]))]
    return arrays[name].astype(object) if arrays[name].dtype.kind == "U" else arrays[name]


def _from_proto(value: Any) -> Any:
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    if isinstance(value, onnx.SequenceProto):
        return numpy_helper.to_list(value)
    if isinstance(value, onnx.OptionalProto):
        return numpy_helper.to_optional(value)
    return value


def _with_text(array: Any) -> Any:
    if array.dtype.kind not in "OS":
        return array
    texts = [item.decode() if isinstance(item, bytes) else item for item in array.flat]
    return np.array(texts, str).reshape(array.shape)
