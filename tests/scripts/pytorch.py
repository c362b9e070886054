import safetensors.torch
import torch
from keep import keep, normal
from torch import nn

WIDTH = 2


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(1, WIDTH, 3), nn.BatchNorm2d(WIDTH), nn.Dropout())
        self.head = nn.Linear(WIDTH, 3)

    def forward(self, images):
        return self.head(self.body(images).mean((2, 3)))


class Difference(nn.Module):
    def forward(self, a, b):
        return {"difference": a - b}


# No guard, as in many a training script. Checking a model must not run this again.
print("training")
torch.manual_seed(0)
images, model = normal(4, 1, 8, 8), Net()
x = torch.from_numpy(images)
optimizer = torch.optim.Adam(model.parameters(), 0.1)
model(x).square().mean().backward()
optimizer.step()
torch.set_grad_enabled(False)
answer = model.eval()(x).numpy()

torch.jit.script(model).save(keep("graph-scripted.pt", images, answer))
torch.jit.trace(model, x).save(keep("graph-traced.pt", images, answer))
quantization = torch.ao.quantization
small = nn.Sequential(quantization.QuantStub(), nn.Conv2d(1, 2, 3), quantization.DeQuantStub())
small.qconfig = quantization.get_default_qconfig("fbgemm")
quantization.prepare(small.eval(), inplace=True)(x)
small = quantization.convert(small)
torch.jit.trace(small, x).save(keep("graph-quantized.pt", images, small(x).numpy()))

torch.save(model, keep("own-module.pt", images, answer))
torch.save(model.state_dict(), keep("own-weights.pth", images, answer))
old = {"_use_new_zipfile_serialization": False}
torch.save(model, keep("own-old-module.pt", images, answer), **old)
torch.save(model.state_dict(), keep("own-old-weights.pt", images, answer), **old)
parallel = {f"module.{name}": tensor for name, tensor in model.state_dict().items()}
checkpoint = {"epoch": 1, "state_dict": parallel, "optimizer": optimizer.state_dict()}
torch.save(checkpoint, keep("own-checkpoint.tar", images, answer))
safetensors.torch.save_file(model.state_dict(), keep("own-safe.safetensors", images, answer))
partial = {name: tensor for name, tensor in model.state_dict().items() if "head" not in name}
safetensors.torch.save_file(partial, "models/partial.safetensors")

given = {"b": normal(4, 3), "a": normal(4, 3)}
result = {"difference": given["a"] - given["b"]}
torch.jit.script(Difference()).save(keep("pair.pt", given, result))

if hasattr(torch, "export"):
    rows = {"images": {0: torch.export.Dim("rows")}}
    program = torch.export.export(model, (x,), dynamic_shapes=rows)
    torch.export.save(program, keep("exported.pt2", images, answer))
