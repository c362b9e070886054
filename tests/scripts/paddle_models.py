import paddle
from keep import keep, normal

images = normal(4, 1, 8, 8)
nn = paddle.nn
model = nn.Sequential(nn.Conv2D(1, 2, 3), nn.BatchNorm2D(2), nn.Flatten(), nn.Linear(72, 3))
model.eval()
path = keep("net", images, model(paddle.to_tensor(images)).numpy())
paddle.jit.save(model, path, [paddle.static.InputSpec([None, 1, 8, 8], name="images")])
