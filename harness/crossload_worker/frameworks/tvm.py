"""Relay modules, run by the interpreter, which does none of the compiler's rewriting."""

from functools import partial
from typing import Any, Dict

import tvm

from crossload_worker import scope
from crossload_worker.signatures import Input, Runner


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
