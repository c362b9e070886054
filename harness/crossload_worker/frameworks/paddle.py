"""Paddle's layers."""

from typing import Any, Dict, Optional, Tuple

import paddle


def owns(model: Any) -> bool:
    return isinstance(model, paddle.nn.Layer)


def infer(model: Any, inputs: Dict[str, Any]) -> Any:
    model.eval()
    return model(*map(paddle.to_tensor, inputs.values()))


def seed(value: int) -> None:
    paddle.seed(value)


def to_numpy(value: Any) -> Optional[Tuple[Any, Optional[str]]]:
    return (value.numpy(), None) if isinstance(value, paddle.Tensor) else None
