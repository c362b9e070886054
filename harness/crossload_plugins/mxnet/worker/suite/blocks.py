"""Finds a release's layers, and makes a model around one of them."""

import inspect
from typing import Any, Dict, List

import mxnet as mx
from mxnet import gluon

from crossload_plugins.mxnet.worker.suite.arguments import FEATURES, STEPS, Arguments

_IS_2 = not hasattr(mx, "mod")
array = mx.np.array if _IS_2 else mx.nd.array
# No layer's last axis is longer, so the head hides nothing.
_HEAD = 16


def _public_classes() -> Dict[str, Any]:
    """By bare name, since 2.0 moved the layers of `contrib` in with the others."""
    homes = (getattr(gluon, "contrib", None), gluon)
    modules = (getattr(home, kind, None) for home in homes for kind in ("cnn", "nn", "rnn"))
    return {
        name: cls
        for module in filter(None, modules)
        for name, cls in inspect.getmembers(module, inspect.isclass)
        if issubclass(cls, gluon.Block) and not name.startswith("_")
    }


CLASSES = _public_classes()


def model(name: str, arguments: Arguments) -> Any:
    """The layer under a dense head, so that each file has parameters to restore."""
    if name not in CLASSES:
        raise AttributeError(f"this release of Gluon has no {name}.")
    layer = _construct(CLASSES[name], arguments)
    is_hybrid = isinstance(layer, gluon.HybridBlock)
    if isinstance(layer, gluon.rnn.RecurrentCell):
        layer = _HybridUnrolled(layer) if is_hybrid else _Unrolled(layer)
    whole = gluon.nn.HybridSequential() if is_hybrid else gluon.nn.Sequential()
    whole.add(layer, gluon.nn.Dense(_HEAD, flatten=False))
    if is_hybrid:
        whole.hybridize()
    return whole


def _construct(cls: Any, arguments: Arguments) -> Any:
    given = {k: tuple(v) if isinstance(v, list) else v for k, v in arguments.items()}
    for name in inspect.signature(cls).parameters:
        if name.endswith("_cell"):  # As wide as its input, which ResidualCell adds to it.
            given[name] = gluon.rnn.GRUCell(FEATURES, input_size=FEATURES)
    layer = cls(**given)
    for child in _children(layer):
        layer.add(child)
    return layer


def _children(layer: Any) -> List[Any]:
    if not hasattr(layer, "add"):
        return []
    if isinstance(layer, gluon.rnn.RecurrentCell):
        return [gluon.rnn.LSTMCell(4, input_size=FEATURES), gluon.rnn.RNNCell(3, input_size=4)]
    return [gluon.nn.Dense(units, "tanh", flatten=False) for units in (4, 3)]


def _unroll(cell: Any, steps: Any) -> Any:
    outputs, _ = cell.unroll(STEPS, steps, layout="NTC", merge_outputs=True)
    return outputs


class _Unrolled(gluon.Block):  # type: ignore[misc]
    def __init__(self, cell: Any) -> None:
        super().__init__()
        self.cell = cell

    def forward(self, steps: Any) -> Any:
        return _unroll(self.cell, steps)


class _HybridUnrolled(gluon.HybridBlock):  # type: ignore[misc]
    def __init__(self, cell: Any) -> None:
        super().__init__()
        self.cell = cell

    if _IS_2:

        def forward(self, steps: Any) -> Any:
            return _unroll(self.cell, steps)

    else:

        def hybrid_forward(self, _: Any, steps: Any) -> Any:
            return _unroll(self.cell, steps)
