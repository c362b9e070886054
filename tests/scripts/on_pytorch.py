import lightning
import numpy as np
import timm
import torch
from keep import keep, normal
from PIL import Image


class Net(lightning.LightningModule):
    def __init__(self, width):
        super().__init__()
        self.save_hyperparameters()
        self.layers = torch.nn.Sequential(
            torch.nn.Linear(4, width), torch.nn.Dropout(), torch.nn.Linear(width, 2)
        )

    def forward(self, rows):
        return self.layers(rows)

    def training_step(self, batch):
        return self(batch).square().mean()

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


if __name__ == "__main__":
    rows, net = normal(8, 4), Net(width=6)
    trainer = lightning.Trainer(max_epochs=1, logger=False, enable_checkpointing=False)
    trainer.fit(net, torch.utils.data.DataLoader(rows, batch_size=4))
    torch.set_grad_enabled(False)
    trainer.save_checkpoint(keep("net.ckpt", rows, net.eval()(torch.from_numpy(rows))))

    pixels = np.random.RandomState(0).randint(256, size=(6, 6, 3), dtype="uint8")
    Image.fromarray(pixels).resize((320, 240)).save("photo.jpg")
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    np.save("resnet.npy", model(transform(Image.open("photo.jpg"))[None]))
    model = timm.create_model("resnet10t", num_classes=3).eval()
    images = normal(2, 3, 64, 64)
    folder = keep("tuned", images, model(torch.from_numpy(images)))
    timm.models._hub.save_for_hf(model, folder, safe_serialization=True)
