"""What the host knows of a folder from save_pretrained."""

import json
import math
from dataclasses import replace
from typing import Any

from crossload.plugin import (
    Adapter,
    Candidate,
    Format,
    ImageSettings,
    Migrate,
    Model,
    Pickled,
    Plugin,
    Provenance,
    Recogniser,
    UnreadableError,
    display_path,
    read_json_release,
)


def _sniff(candidate: Candidate) -> str | None:
    if candidate.holds("config.json") and candidate.holds("*.safetensors", "pytorch_model*.bin"):
        config = (candidate.path / "config.json").read_bytes()
        return "huggingface" if b'"model_type"' in config else None
    return None


def _read_config(model: Model, found: Provenance) -> None:
    config = model.path / "config.json"
    content = config.read_bytes() if config.is_file() else b""
    found.packages["transformers"] = read_json_release(content, "transformers_version")


def _imitate_processor(model: Model, defaults: ImageSettings) -> ImageSettings | None:
    file = model.path / "preprocessor_config.json"
    if not file.is_file():
        return None
    try:
        return _apply_config(json.loads(file.read_bytes()), defaults)
    except (ValueError, KeyError, TypeError, AttributeError, ZeroDivisionError) as error:
        raise UnreadableError(f"Cannot read {display_path(file)}: {error!r}.") from error


def _apply_config(config: dict[str, Any], settings: ImageSettings) -> ImageSettings:
    if size := config.get("crop_size") or config.get("size"):
        side = size if isinstance(size, int) else size.get("height") or size["shortest_edge"]
        shorter = math.floor(side / (config.get("crop_pct") or 1))
        settings = replace(settings, resize=(shorter,), crop=(side,))
    if config.get("do_normalize") and "image_mean" in config:
        offset = tuple(255 * mean for mean in config["image_mean"])
        scale = tuple(1 / (255 * deviation) for deviation in config["image_std"])
        settings = replace(settings, offset=offset, scale=scale)
    return settings


PLUGIN = Plugin(
    api=1,
    package=__package__,
    formats=[
        Format(
            name="huggingface",
            worker="pretrained",
            file="model",
            framework="transformers",
            needs=["torch"],
            is_folder=True,
            provenance=_read_config,
            migrate=Migrate.NEVER,
        )
    ],
    recognisers=[Recogniser(_sniff, 20)],
    pickled=[Pickled(module="transformers", distribution="transformers", priority=60)],
    # Its models are PyTorch modules too.
    adapters=[Adapter(name="transformers", worker="adapter", module="transformers", priority=20)],
    image_processor=_imitate_processor,
    # A model must load from its own files, in the local runtime too.
    variables={"HF_HUB_OFFLINE": "1"},
)
