"""Images, as this environment's Pillow reads them."""

from typing import Any, Callable, Dict, Optional, Sequence

import numpy as np

from crossload_worker.base import scope


def process(
    paths: Sequence[str], entry: Dict[str, Any], processor: Optional[Callable[[Any], Any]]
) -> Any:
    """What the model's saved processor makes of them, or None if that cannot run."""
    if entry["has_own_settings"]:
        why = "the case has settings of its own"
    elif processor is None:
        why = "the model is called by your own code, so its size and scale were imitated"
    else:
        try:
            return processor([_open(path, "RGB") for path in paths])
        except ImportError:
            why = "a package that it needs is absent, so its size and scale were imitated"
    scope.leave_out(f"the model's image processor: {why}")
    return None


def read(paths: Sequence[str], settings: Dict[str, Any]) -> Any:
    """One batch. The host has seen that the settings suit every image."""
    batch = np.stack([_pixels(path, settings) for path in paths])
    return np.ascontiguousarray(
        batch.transpose(0, 3, 1, 2) if settings["layout"] == "NCHW" else batch
    )


def _open(path: str, mode: str) -> Any:
    from PIL import Image, ImageOps

    image: Any = Image.open(path)
    if hasattr(ImageOps, "exif_transpose"):  # From 6.0.
        image = ImageOps.exif_transpose(image) or image
    # Converting 16 bits would clip them, and not scale them. Before 10.3 their mode is I.
    if image.mode.startswith("I;16") or (image.mode == "I" and Image.open(path).format == "PNG"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return image.convert(mode)


def _pixels(path: str, settings: Dict[str, Any]) -> Any:
    from PIL import Image

    image = _open(path, "L" if settings["colour"] == "grey" else "RGB")
    resize, crop = settings["resize"], settings["crop"]
    if resize:
        ratio = resize[0] / min(image.size)
        size = resize[::-1] if resize[1:] else [round(side * ratio) for side in image.size]
        image = image.resize(tuple(size), getattr(Image, "Resampling", Image).BILINEAR)
    if crop:
        top = (image.height - crop[0]) // 2
        left = (image.width - crop[-1]) // 2
        image = image.crop((left, top, left + crop[-1], top + crop[0]))
    pixels = np.atleast_3d(np.asarray(image))
    if settings["colour"] == "BGR":
        pixels = pixels[..., ::-1]
    return ((pixels - np.array(settings["offset"])) * settings["scale"]).astype(settings["dtype"])
