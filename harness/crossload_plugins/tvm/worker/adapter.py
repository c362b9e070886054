"""Relay modules, run by the interpreter, which does none of the compiler's rewriting."""

from functools import partial
from typing import Any, Dict

import tvm

from crossload_worker.base import scope
from crossload_worker.sdk.hooks import (
    AdapterHooks,
    unsupported,
)
from crossload_worker.sdk.signatures import Input, Runner


def owns(model: Any) -> bool:
    return isinstance(model, tvm.IRModule)


def infer(model: Any, inputs: Dict[str, Any]) -> Any:
    from tvm import relay

    scope.called("main")
    result = relay.create_executor("debug", model).evaluate()(**inputs)
    return result.numpy() if hasattr(result, "numpy") else [field.numpy() for field in result]


def runner(model: Any) -> Runner:
    kinds = {given.name_hint: given.type_annotation for given in model["main"].params}
    signature = [Input(name, list(map(int, k.shape)), k.dtype) for name, k in kinds.items()]
    return Runner(partial(infer, model), signature)


HOOKS = AdapterHooks(
    owns=owns,
    runner=runner,
    infer=infer,
    scramble=unsupported("a graph's weights cannot be overwritten"),
)
