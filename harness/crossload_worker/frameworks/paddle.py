"""Paddle's layers."""

from typing import Any, Callable, Dict, Optional, Tuple

import paddle

from crossload_worker import scope


def owns(model: Any) -> bool:
    return isinstance(model, paddle.nn.Layer)


def infer(model: Any, inputs: Dict[str, Any]) -> Any:
    model.eval()
    scope.called("forward")
    return model(*map(paddle.to_tensor, inputs.values()))


def scramble(model: Any, noise: Callable[[Any], Any]) -> None:
    for weight in model.state_dict().values():
        weight.set_value(noise(weight.numpy()))


def seed(value: int) -> None:
    paddle.seed(value)


def to_numpy(value: Any) -> Optional[Tuple[Any, Optional[str]]]:
    return (value.numpy(), None) if isinstance(value, paddle.Tensor) else None
