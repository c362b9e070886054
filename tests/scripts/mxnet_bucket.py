"""Lays out three models as MXNet's own backwards-compatibility check kept them."""

import os
import sys

import mxnet as mx

data = mx.nd.random.normal(shape=(4, 8))


def prefix(name):
    folder = os.path.join(sys.argv[1], mx.__version__, name)
    os.makedirs(folder)
    return os.path.join(folder, name)


def keep(at, outputs):
    mx.nd.save(at + "-data", {"data": data, "labels": mx.nd.zeros(4)})
    mx.nd.save(at + "-inference", {"inference": outputs})


symbol = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=3, name="dense")
module = mx.mod.Module(mx.sym.SoftmaxOutput(symbol, name="softmax"))
batches = mx.io.NDArrayIter(data, mx.nd.zeros(4), batch_size=4)
module.bind(batches.provide_data, batches.provide_label)
module.init_params(mx.init.Xavier())
for name in ("module_api", "damaged"):
    at = prefix(name)
    module.save_checkpoint(at, 1)
    keep(at, module.predict(batches))
with open(at + "-inference", "w") as file:
    file.write("cut short")

net = mx.gluon.nn.Dense(3, in_units=8, prefix="dense_")
net.initialize()
at = prefix("gluon_api")
net.save_params(at + "-params")
keep(at, net(data))
