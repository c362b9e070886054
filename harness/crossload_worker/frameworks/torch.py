"""PyTorch modules, scripted ones included."""

from typing import Any, Callable, Dict, Optional, Tuple

import torch


def owns(model: Any) -> bool:
    return isinstance(model, torch.nn.Module)


def infer(model: Any, inputs: Dict[str, Any]) -> Any:
    with torch.no_grad():
        return model.eval()(*map(torch.from_numpy, inputs.values()))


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
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).detach().cpu().numpy()
