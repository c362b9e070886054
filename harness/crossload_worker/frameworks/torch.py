"""PyTorch modules, scripted ones included."""

from contextlib import suppress
from typing import Any, Callable, Dict, Iterator, Optional, Tuple

import numpy as np
import torch

from crossload_worker.signatures import Runner, by_parameters, unknown_inputs

BASE = torch.nn.Module
_ROWS = 4
_SIDES = (224, 32, 28, 64, 16, 128)


def owns(model: Any) -> bool:
    # Hugging Face's have an adapter of their own.
    return isinstance(model, BASE) and not hasattr(model, "base_model_prefix")


def infer(model: Any, inputs: Dict[str, Any]) -> Any:
    with torch.no_grad():
        return model.eval()(*map(torch.from_numpy, inputs.values()))


def runner(model: Any) -> Runner:
    schema = getattr(model.forward, "schema", None)
    names = [argument.name for argument in schema.arguments[1:]] if schema else None
    floats = [p.dtype for p in model.parameters() if p.is_floating_point()]

    def prepare(given: Any) -> Dict[str, Any]:
        inputs = by_parameters(given, model.forward, names)
        if floats and floats[0] != torch.bfloat16:
            dtype = str(floats[0]).replace("torch.", "")
            inputs = {n: v.astype(dtype) if v.dtype.kind == "f" else v for n, v in inputs.items()}
        return inputs

    def call(inputs: Dict[str, Any]) -> Any:
        tensors = map(torch.from_numpy, inputs.values())
        cast = (t.to(floats[0]) if floats and t.is_floating_point() else t for t in tensors)
        with torch.no_grad():
            return model.eval()(*cast)

    def invent(random: Any) -> Dict[str, Any]:
        for values in _guesses(model, random):
            with suppress(RuntimeError, ValueError, TypeError, IndexError):
                call({"input": values})
                return {"input": values}
        raise unknown_inputs()

    return Runner(call, invent=invent, prepare=prepare)


def _guesses(model: Any, random: Any) -> Iterator[Any]:
    """A module records no shapes, but its first weight tells what it could take."""
    weights = (t for t in model.state_dict().values() if torch.is_tensor(t) and t.dim() > 1)
    shape: Any = getattr(next(weights, None), "shape", ())
    if len(shape) == 2:
        yield random.uniform(size=(_ROWS, shape[1])).astype("float32")
        yield random.randint(shape[0], size=(_ROWS, 16), dtype=np.int64)
    for side in _SIDES if len(shape) in (3, 4) else ():
        yield random.uniform(size=(_ROWS, shape[1], *[side] * (len(shape) - 2))).astype("float32")


def scramble(model: Any, noise: Callable[[Any], Any]) -> None:
    # These share the model's storage. Buffers that are not meant to be saved are left out.
    for tensor in model.state_dict().values():
        if isinstance(tensor, torch.Tensor) and not tensor.is_quantized:
            tensor.copy_(torch.from_numpy(noise(_array(tensor))))


def seed(value: int) -> None:
    torch.manual_seed(value)


def to_numpy(value: Any) -> Optional[Tuple[Any, Optional[str]]]:
    if not isinstance(value, torch.Tensor):
        return None
    return _array(value), "bfloat16" if value.dtype == torch.bfloat16 else None


def _array(tensor: Any) -> Any:
    tensor = tensor.dequantize() if tensor.is_quantized else tensor
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).detach().cpu().numpy()
