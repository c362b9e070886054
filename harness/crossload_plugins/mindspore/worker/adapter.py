"""MindSpore's cells, graph cells included."""

from typing import Any, Dict, Optional, Tuple

import mindspore

from crossload_worker.base import scope
from crossload_worker.sdk.hooks import AdapterHooks, Noise
from crossload_worker.sdk.signatures import Runner, by_parameters

BASE = mindspore.nn.Cell


def owns(model: Any) -> bool:
    return isinstance(model, BASE)


def infer(model: Any, inputs: Dict[str, Any]) -> Any:
    model.set_train(False)
    scope.called("construct")
    return model(*map(mindspore.Tensor, inputs.values()))


def runner(model: Any) -> Runner:
    return Runner(lambda inputs: infer(model, by_parameters(inputs, model.construct)))


def scramble(model: Any, noise: Noise) -> None:
    for parameter in model.get_parameters():
        parameter.set_data(mindspore.Tensor(noise(parameter.asnumpy())))


def seed(value: int) -> None:
    mindspore.set_seed(value)


def to_numpy(value: Any) -> Optional[Tuple[Any, Optional[str]]]:
    return (value.asnumpy(), None) if isinstance(value, mindspore.Tensor) else None


HOOKS = AdapterHooks(
    owns=owns,
    runner=runner,
    scramble=scramble,
    infer=infer,
    seed=seed,
    to_numpy=to_numpy,
    base=BASE,
)
