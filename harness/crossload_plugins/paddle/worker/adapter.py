"""Paddle's layers."""

from functools import partial
from typing import Any, Dict, Optional, Tuple

import paddle

from crossload_worker.base import scope
from crossload_worker.sdk.hooks import AdapterHooks, Noise
from crossload_worker.sdk.signatures import Runner


def owns(model: Any) -> bool:
    return isinstance(model, paddle.nn.Layer)


def infer(model: Any, inputs: Dict[str, Any]) -> Any:
    model.eval()
    scope.called("forward")
    return model(*map(paddle.to_tensor, inputs.values()))


def runner(model: Any) -> Runner:
    return Runner(partial(infer, model))


def scramble(model: Any, noise: Noise) -> None:
    for weight in model.state_dict().values():
        weight.set_value(noise(weight.numpy()))


def seed(value: int) -> None:
    paddle.seed(value)


def to_numpy(value: Any) -> Optional[Tuple[Any, Optional[str]]]:
    return (value.numpy(), None) if isinstance(value, paddle.Tensor) else None


HOOKS = AdapterHooks(owns=owns, runner=runner, scramble=scramble, seed=seed, to_numpy=to_numpy)
