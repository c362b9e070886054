"""A symbolic convolutional network, trained through MXNet's Module API."""

from typing import Any, Dict

import mxnet as mx
import synthetic


def inputs() -> Dict[str, Any]:
    return {"data": synthetic.images(16, seed=1)[0]}


def build() -> Any:
    net = mx.sym.Convolution(mx.sym.var("data"), kernel=(3, 3), num_filter=6, name="conv")
    net = mx.sym.Activation(net, act_type="relu")
    net = mx.sym.Pooling(net, kernel=(2, 2), stride=(2, 2), pool_type="max")
    net = mx.sym.FullyConnected(net, num_hidden=synthetic.CLASSES, name="dense")
    model = mx.mod.Module(mx.sym.SoftmaxOutput(net, name="softmax"))

    batches = mx.io.NDArrayIter(*synthetic.images(128, seed=0), batch_size=32)
    model.bind(batches.provide_data, batches.provide_label)
    model.init_params(mx.init.Xavier())
    before = model.score(batches, "ce")[0][1]
    batches.reset()
    model.fit(batches, optimizer="adam", optimizer_params={"learning_rate": 0.003}, num_epoch=4)
    synthetic.require_learning([before, model.score(batches, "ce")[0][1]])
    return model
