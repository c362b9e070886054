"""Trains a small Inception network to tell the photographs apart, from crops of them."""

from pathlib import Path
from typing import Any

import mxnet as mx
import numpy as np
from PIL import Image

HERE, SIDE = Path(__file__).parent, 64


def convolution(x: Any, name: str, filters: int, size: int, stride: int = 1) -> Any:
    shape = {"kernel": (size,) * 2, "stride": (stride,) * 2, "pad": (size // 2,) * 2}
    x = mx.sym.Convolution(x, num_filter=filters, no_bias=True, name=name, **shape)
    return mx.sym.relu(mx.sym.BatchNorm(x, fix_gamma=False, name=f"{name}_norm"))


def inception(x: Any, name: str, width: int, pooling: str) -> Any:
    once = convolution(x, f"{name}_3x3_in", width, 1)
    twice = convolution(convolution(x, f"{name}_double_in", width, 1), f"{name}_double_0", width, 3)
    pooled = mx.sym.Pooling(x, kernel=(3, 3), pad=(1, 1), pool_type=pooling)
    return mx.sym.concat(
        convolution(x, f"{name}_1x1", width, 1),
        convolution(once, f"{name}_3x3", width, 3),
        convolution(twice, f"{name}_double_1", width, 3),
        convolution(pooled, f"{name}_pool", width, 1),
    )


def network(classes: int) -> Any:
    x = convolution(mx.sym.var("data"), "stem", 12, 5, stride=2)
    for name, width, pooling in (("a", 6, "avg"), ("b", 8, "max")):
        x = inception(mx.sym.Pooling(x, kernel=(3, 3), stride=(2, 2)), name, width, pooling)
    x = mx.sym.Pooling(x, kernel=(1, 1), global_pool=True, pool_type="avg")
    x = mx.sym.FullyConnected(x, num_hidden=classes, name="dense")
    # Smoothed, so that the probabilities stay clear of 0 and 1, where any error would hide.
    return mx.sym.SoftmaxOutput(x, smooth_alpha=0.3, name="softmax")


def main() -> None:
    random = np.random.RandomState(0)
    mx.random.seed(0)
    photos = [np.asarray(Image.open(path), "float32") for path in sorted(HERE.glob("photos/*"))]
    labels, crops = random.randint(len(photos), size=256), []
    for photo in (photos[label] for label in labels):
        top, left = (random.randint(size - SIDE) for size in photo.shape[:2])
        crops.append((photo[top : top + SIDE, left : left + SIDE].transpose(2, 0, 1) - 128) / 128)
    model = mx.mod.Module(network(len(photos)))
    batches = mx.io.NDArrayIter(np.array(crops), labels, batch_size=32)
    model.fit(batches, optimizer="adam", initializer=mx.init.Xavier(), num_epoch=6)
    model.save_checkpoint(str(HERE / "model" / "inception"), 6)


if __name__ == "__main__":
    main()
