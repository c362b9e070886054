import mxnet as mx
from keep import RANDOM, keep, normal

rows = normal(8, 5)
hidden = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=3)
module = mx.mod.Module(mx.sym.SoftmaxOutput(hidden, name="softmax"))
batches = mx.io.NDArrayIter(rows, RANDOM.randint(3, size=8), batch_size=8)
for epoch in (1, 2):
    batches.reset()
    module.fit(batches, num_epoch=5, optimizer_params={"learning_rate": 0.5})
    keep(f"module-{epoch:04}", rows, module.predict(batches).asnumpy())
    module.save_checkpoint("models/module", epoch)


def skeleton():
    layers = mx.gluon.nn.HybridSequential()
    layers.add(mx.gluon.nn.Dense(4), mx.gluon.nn.BatchNorm(), mx.gluon.nn.Dense(3))
    return layers


block = skeleton()
block.initialize(mx.init.Normal(1))
block.hybridize()
keep("block", rows, block(mx.nd.array(rows)).asnumpy())
block.export("models/block")
block.save_parameters(keep("weights.params", rows, block(mx.nd.array(rows)).asnumpy()))
