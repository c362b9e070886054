"""What the host knows of the folder that timm saves for the hub."""

import json
import math
from dataclasses import replace

from crossload.plugin import (
    Candidate,
    Format,
    ImageSettings,
    Migrate,
    Model,
    Pickled,
    Plugin,
    Recogniser,
    UnreadableError,
    display_path,
)


def _sniff(candidate: Candidate) -> str | None:
    if candidate.holds("config.json") and candidate.holds("model.safetensors", "pytorch_model.bin"):
        config = (candidate.path / "config.json").read_bytes()
        return "timm" if b'"architecture"' in config and b'"pretrained_cfg"' in config else None
    return None


def _imitate_transform(model: Model, defaults: ImageSettings) -> ImageSettings | None:
    if model.format != "timm":
        return None
    file = model.path / "config.json"
    try:
        config = json.loads(file.read_bytes())["pretrained_cfg"]
        side = config["input_size"][-1]
        return replace(
            defaults,
            resize=(math.floor(side / (config.get("crop_pct") or 1)),),
            crop=(side,),
            offset=tuple(255 * mean for mean in config["mean"]),
            scale=tuple(1 / (255 * deviation) for deviation in config["std"]),
        )
    except (OSError, ValueError, KeyError, TypeError, ZeroDivisionError) as error:
        raise UnreadableError(f"Cannot read {display_path(file)}: {error!r}.") from error


PLUGIN = Plugin(
    api=1,
    package=__package__,
    formats=[
        Format(
            name="timm",
            worker="folder",
            takes_links=True,
            framework="timm",
            needs=["torch", "torchvision"],
            saves=False,
            is_folder=True,
            yields_to_skeleton=True,
            migrate=Migrate.NEVER,
        )
    ],
    recognisers=[Recogniser(_sniff, 21)],
    pickled=[Pickled(module="timm", distribution="timm", priority=61)],
    image_processor=_imitate_transform,
)
