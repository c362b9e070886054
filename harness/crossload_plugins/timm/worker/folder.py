"""A model as timm saves it for the hub: config.json, and its weights."""

import json
import os
from functools import partial
from typing import Any, Dict

import timm
import torch

from crossload_plugins.torch.worker import adapter
from crossload_worker.base import scope
from crossload_worker.sdk.hooks import FormatHooks, Options
from crossload_worker.sdk.signatures import Runner

_ROWS = 2


def load(path: str, options: Options) -> Any:
    with open(os.path.join(path, "config.json"), encoding="utf-8") as file:
        config = json.load(file)
    files = (os.path.join(path, name) for name in ("model.safetensors", "pytorch_model.bin"))
    weights = {"file": next(filter(os.path.exists, files)), "custom_load": False}
    # As timm does for a hub id, with the file in the place of the download.
    own = dict(config["pretrained_cfg"], num_classes=config["num_classes"], **weights)
    arguments = config.get("model_args", {})
    return timm.create_model(
        config["architecture"], pretrained=True, pretrained_cfg=own, **arguments
    ).eval()


def runner(model: Any, options: Options) -> Runner:
    shape = (_ROWS, *model.pretrained_cfg["input_size"])
    return adapter.runner(model)._replace(
        synthesize=lambda random: {"input": random.normal(size=shape).astype("float32")},
        process_images=partial(_transform, model),
    )


def _transform(model: Any, images: Any) -> Dict[str, Any]:
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    scope.called("image transform")
    return {"input": torch.stack([transform(image) for image in images]).numpy()}


HOOKS = FormatHooks(load=load, runner=runner)
