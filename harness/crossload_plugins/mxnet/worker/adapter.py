"""Gluon blocks and, before 2.0, Modules."""

from contextlib import contextmanager, suppress
from typing import Any, Callable, Dict, Iterator, Optional, Set, Tuple

import mxnet as mx

from crossload_worker.base import scope, settings
from crossload_worker.base.settings import PlacementError
from crossload_worker.sdk.hooks import (
    AdapterHooks,
    Noise,
)
from crossload_worker.sdk.signatures import Input, Runner, by_parameters

BASE = mx.gluon.Block
# From 2.0 on, Gluon takes numpy-style arrays, and Module is gone.
_HAS_MODULE = hasattr(mx, "mod")
_array = mx.nd.array if _HAS_MODULE else mx.np.array
# The kinds of device that outputs were found on.
_results: Set[str] = set()


def owns(model: Any) -> bool:
    return isinstance(model, mx.gluon.Block) or (_HAS_MODULE and isinstance(model, mx.mod.Module))


def infer(model: Any, inputs: Dict[str, Any]) -> Any:
    scope.called("forward")
    arrays = {
        name: _array(value, dtype=value.dtype, ctx=context()) for name, value in inputs.items()
    }
    if isinstance(model, mx.gluon.Block):
        return model(*arrays.values())
    shapes = [(name, arrays[name].shape) for name in model.data_names]
    if model.binded:
        # It is bound to the shapes of training, labels included. Leave it so, and use a copy.
        trained = model
        model = mx.mod.Module(
            trained.symbol, trained.data_names, trained.label_names, context=context()
        )
        model.bind(shapes, for_training=False)
        model.set_params(*trained.get_params())
    else:
        model.bind(shapes, for_training=False)
    model.forward(mx.io.DataBatch([arrays[name] for name in model.data_names]), is_train=False)
    return dict(zip(model.output_names, model.get_outputs()))


def runner(model: Any) -> Runner:
    if isinstance(model, mx.gluon.SymbolBlock):
        names = [symbol.name for symbol in model._cached_graph[0]]
    elif isinstance(model, BASE):
        return Runner(lambda given: infer(model, by_parameters(given, model.forward)))
    else:
        names = model.data_names
    return Runner(lambda inputs: infer(model, inputs), [Input(name) for name in names])


def scramble(model: Any, noise: Noise) -> None:
    if isinstance(model, mx.gluon.Block):
        for parameter in model.collect_params().values():
            # One that is not initialised yet has no values to hide behind.
            with suppress(RuntimeError, mx.MXNetError):
                values = noise(parameter.data().asnumpy())
                parameter.set_data(_array(values, dtype=values.dtype))
    elif model.binded and model.params_initialized:
        groups = model.get_params()
        model.set_params(*({k: _array(noise(v.asnumpy())) for k, v in g.items()} for g in groups))


def context() -> Any:
    return mx.gpu() if settings.on_gpu() else mx.cpu()


@contextmanager
def placed(model: Any) -> Iterator[Any]:
    """A Module is placed as it is bound."""
    moved = model.collect_params().values() if isinstance(model, BASE) and settings.on_gpu() else []
    homes = [(parameter, parameter.list_ctx()) for parameter in moved]
    for parameter, _ in homes:
        parameter.reset_ctx(context())
    yield model
    for parameter, home in homes:
        parameter.reset_ctx(home)


def check_gpu() -> None:
    try:
        (mx.nd.ones(1, ctx=mx.gpu()) + 1).asnumpy()
    except mx.MXNetError as error:
        raise PlacementError(f"MXNet cannot use the GPU: {error}") from error


def watch_gpu(model: Any) -> Callable[[], None]:
    """MXNet moves nothing by itself, so a result is on the device that computed it."""

    def prove() -> None:
        if "gpu" not in _results:
            raise PlacementError(
                f"no output came from the GPU. {settings.OWN_CALLS} It must return MXNet's arrays."
            )

    _results.clear()
    return prove


def seed(value: int) -> None:
    mx.random.seed(value)


def to_numpy(value: Any) -> Optional[Tuple[Any, Optional[str]]]:
    if not isinstance(value, mx.nd.NDArray):
        return None
    _results.add(value.context.device_type)
    return value.asnumpy(), None


HOOKS = AdapterHooks(
    owns=owns,
    runner=runner,
    scramble=scramble,
    infer=infer,
    seed=seed,
    to_numpy=to_numpy,
    placed=placed,
    check_gpu=check_gpu,
    watch_gpu=watch_gpu,
    base=BASE,
    settings=("device", "tf32", "onednn"),
)
