"""Lists images, and makes the host's batch of them for an environment that has no Pillow."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from crossload.catalogue.formats import FORMATS
from crossload.catalogue.registry import plugins
from crossload.core.sources import MAX_INPUT_BYTES, ImageSettings, Model
from crossload.core.tensors import Array
from crossload.sources.inputs.kinds import IMAGE_FORMATS, is_image
from crossload.util.errors import UnreadableError
from crossload.util.folders import display_path, visible_files


def list_images(path: Path) -> list[Path]:
    files = list(filter(is_image, visible_files(path)))
    if not files:
        raise UnreadableError(
            f"{display_path(path)} holds no image, clip or Parquet file. Name an array or a table."
        )
    return files


def complete_settings(given: ImageSettings, model: Model | None) -> ImageSettings:
    own = {name: value for name, value in asdict(given).items() if value is not None}
    return replace(_defaults(model, given.dtype or "float32"), **own)


def has_processor(model: Model | None) -> bool:
    return _imitate_processor(model, ImageSettings()) is not None


def read_images(path: Path, files: list[Path], settings: ImageSettings) -> Array:
    first = _read(files[0], settings)
    if len(files) * first.nbytes > MAX_INPUT_BYTES:
        raise UnreadableError(
            f"{display_path(path)} makes a batch of over the limit of {MAX_INPUT_BYTES >> 30} GiB. "
            "A few images are enough."
        )
    batch = [first]
    for file in files[1:]:
        batch.append(_read(file, settings))
        if batch[-1].shape != first.shape:
            raise UnreadableError(
                f"{display_path(files[0])} and {display_path(file)} differ in size. "
                "Give them one, as in "
                f"{{path: {display_path(path)}, resize: 256, crop: 224}}."
            )
    stacked = np.stack(batch)
    return stacked.transpose(0, 3, 1, 2) if settings.layout == "NCHW" else stacked


def _read(file: Path, settings: ImageSettings) -> Array:
    try:
        with Image.open(file, formats=IMAGE_FORMATS) as stored:
            image = ImageOps.exif_transpose(stored)
            if image.mode.startswith("I;16"):  # Converting would clip it, and not scale it.
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            image = image.convert("L" if settings.colour == "grey" else "RGB")
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise UnreadableError(f"Cannot read {display_path(file)} as an image: {error}.") from error
    if resize := settings.resize:
        ratio = resize[0] / min(image.size)
        width, height = resize[::-1] if resize[1:] else (round(n * ratio) for n in image.size)
        image = image.resize((width, height), Image.Resampling.BILINEAR)
    pixels = np.atleast_3d(np.asarray(image))
    if crop := settings.crop:
        top = (image.height - crop[0]) // 2
        left = (image.width - crop[-1]) // 2
        if min(top, left) < 0:
            raise UnreadableError(
                f"{display_path(file)} is {image.height} by {image.width}, too small to crop. "
                "Set `resize`."
            )
        pixels = pixels[top : top + crop[0], left : left + crop[-1]]
    pixels = pixels[..., ::-1] if settings.colour == "BGR" else pixels
    offset, scale = np.array(settings.offset), np.array(settings.scale)
    if not {offset.size, scale.size} <= {1, pixels.shape[2]}:
        raise UnreadableError("`offset` and `scale` take one number, or one for each channel.")
    values: Array = ((pixels - offset) * scale).astype(settings.dtype)
    return values


def _defaults(model: Model | None, dtype: str) -> ImageSettings:
    entry = FORMATS.get(model.format) if model else None
    settings = ImageSettings(
        layout=entry.image_layout if entry else "NCHW",
        offset=(0,),
        scale=(1 / 255 if dtype.startswith("float") else 1,),
        dtype=dtype,
    )
    return _imitate_processor(model, settings) or settings


def _imitate_processor(model: Model | None, defaults: ImageSettings) -> ImageSettings | None:
    for plugin in plugins().values():
        if model and plugin.image_processor and (own := plugin.image_processor(model, defaults)):
            return own
    return None
