"""Three steps of training with the weights on a parameter server. Every role runs this file."""

from typing import Any

import mindspore
import numpy as np
from mindspore import communication, nn

mindspore.set_context(mode=mindspore.GRAPH_MODE, device_target="CPU")
mindspore.set_ps_context(enable_ps=True)
communication.init()


def inputs() -> dict[str, Any]:
    x = np.random.normal(size=(8, 4)).astype("float32")
    return {"x": x, "y": x[:, :2] * 2}


def build() -> Any:
    net = nn.Dense(4, 2)
    net.set_param_ps()
    optimizer = nn.Momentum(net.trainable_params(), learning_rate=0.1, momentum=0.9)
    return nn.TrainOneStepCell(nn.WithLossCell(net, nn.MSELoss()), optimizer).set_train()


def infer(step: Any, inputs: dict[str, Any]) -> Any:
    batch = [mindspore.Tensor(values) for values in inputs.values()]
    return {"losses": np.array([step(*batch).asnumpy() for _ in range(3)])}
