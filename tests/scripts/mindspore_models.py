import mindspore
from keep import keep, normal
from mindspore import nn


class Net(nn.Cell):
    def __init__(self):
        super().__init__()
        self.body = nn.SequentialCell(nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.Flatten())
        self.head = nn.Dense(128, 3)

    def construct(self, images):
        return self.head(self.body(images))


if __name__ == "__main__":
    images, model = normal(4, 1, 8, 8), Net().set_train(False)
    x = mindspore.Tensor(images)
    answer = model(x).asnumpy()
    mindspore.save_checkpoint(model, keep("weights.ckpt", images, answer))
    mindspore.export(model, x, file_name=keep("graph", images, answer), file_format="MINDIR")
