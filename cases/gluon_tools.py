"""What the Gluon recipes share. It spans MXNet 1.1 to 2.0."""

from typing import Any, Callable, Iterable, Tuple

import mxnet as mx
import synthetic
from mxnet import autograd, gluon

VERSION_2 = mx.__version__.startswith("2")
array = mx.np.array if VERSION_2 else mx.nd.array


def stack(kind: Any, layers: Callable[[], Iterable[Any]]) -> Any:
    """A Sequential or HybridSequential, initialised."""
    if VERSION_2:
        model = kind()
        model.add(*layers())
    else:
        # 1.x names parameters after the scope in which their layers were made.
        model = kind(prefix="net_")
        with model.name_scope():
            model.add(*layers())
    model.initialize(mx.init.Uniform(0.2))
    return model


def lenet() -> Any:
    return stack(
        gluon.nn.HybridSequential,
        lambda: [
            gluon.nn.Conv2D(6, 3, activation="tanh"),
            gluon.nn.MaxPool2D(2),
            gluon.nn.Conv2D(8, 3, activation="tanh"),
            gluon.nn.MaxPool2D(2),
            gluon.nn.Dense(16, activation="tanh"),
            gluon.nn.Dense(synthetic.CLASSES),
        ],
    )


def train(model: Any, data: Tuple[Any, Any]) -> Any:
    x, labels = (array(values.astype("float32")) for values in data)
    trainer = gluon.Trainer(model.collect_params(), "adam", {"learning_rate": 0.01})
    losses = []
    for _ in range(20):
        with autograd.record():
            loss = gluon.loss.SoftmaxCrossEntropyLoss()(model(x), labels)
        loss.backward()
        trainer.step(len(labels))
        losses.append(float(loss.asnumpy().mean()))
    synthetic.require_learning(losses)
    return model
