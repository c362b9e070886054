"""Pooling and a softmax layer, trained in numpy and written with the onnx package's defaults."""

from typing import Any

import numpy as np
import synthetic
from onnx import TensorProto, helper, numpy_helper

POOL = 4


def inputs() -> dict[str, Any]:
    return {"images": synthetic.images(16, seed=1)[0]}


def build() -> Any:
    weights, bias = _train()
    nodes = [
        helper.make_node(
            "AveragePool", ["images"], ["pooled"], kernel_shape=[POOL] * 2, strides=[POOL] * 2
        ),
        helper.make_node("Flatten", ["pooled"], ["features"]),
        helper.make_node("Gemm", ["features", "weights", "bias"], ["logits"]),
        helper.make_node("Softmax", ["logits"], ["probabilities"]),
    ]
    shape = ["n", 1, synthetic.SIDE, synthetic.SIDE]
    graph = helper.make_graph(
        nodes,
        "classifier",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, ["n", len(bias)])],
        [numpy_helper.from_array(weights, "weights"), numpy_helper.from_array(bias, "bias")],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)])


def _train() -> tuple[Any, Any]:
    images, labels = synthetic.images(128, seed=0)
    across = synthetic.SIDE // POOL
    x = images.reshape(-1, across, POOL, across, POOL).mean(axis=(2, 4)).reshape(len(images), -1)
    target = np.eye(synthetic.CLASSES)[labels]
    weights, bias = np.zeros((x.shape[1], synthetic.CLASSES)), np.zeros(synthetic.CLASSES)
    losses = []
    for _ in range(40):
        scores = np.exp(x @ weights + bias)
        probabilities = scores / scores.sum(axis=1, keepdims=True)
        losses.append(-np.log(probabilities[target == 1]).mean())
        weights -= x.T @ (probabilities - target) / len(x)
        bias -= (probabilities - target).mean(axis=0)
    synthetic.require_learning(losses)
    return weights.astype("float32"), bias.astype("float32")
