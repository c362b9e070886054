"""What an ONNX file says of its inputs, for whatever runs or compiles it without ONNX Runtime."""

from typing import Any, Dict, List, Tuple

from crossload_worker.sdk.signatures import Input, InputError, fit

_DTYPES = {"float": "float32", "double": "float64", "string": "str"}


def dtype(element: str) -> str:
    return _DTYPES.get(element, element)


def signature(model: Any) -> List[Input]:
    import onnx

    weights = {tensor.name for tensor in model.graph.initializer}
    found = []
    for given in (given for given in model.graph.input if given.name not in weights):
        kind = given.type.tensor_type
        shape = [size.dim_value or None for size in kind.shape.dim]
        element = onnx.TensorProto.DataType.Name(kind.elem_type).lower()
        found.append(Input(given.name, shape if kind.HasField("shape") else None, dtype(element)))
    return found


def with_feed(path: str, given: Any) -> Tuple[Any, Dict[str, Any]]:
    import onnx

    model = onnx.load(path)
    return model, fit(given, signature(model))


def require_fed(path: str, feed: Dict[str, Any]) -> None:
    import onnx

    unfed = [wanted.name for wanted in signature(onnx.load(path)) if wanted.name not in feed]
    if unfed:
        raise InputError(f"the converted model has inputs that the original lacks: {unfed}.")
