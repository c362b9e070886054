"""Imitates a saved image processor, for an environment that cannot run it."""

import json
import math
from dataclasses import replace
from typing import Any

from crossload.plugin import ImageSettings, Model, UnreadableError, display_path


def imitate_processor(model: Model, defaults: ImageSettings) -> ImageSettings | None:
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
