"""The tokenizer and the processors that were saved with a model."""

import os
from functools import lru_cache
from typing import Any, Callable, Dict, List, Optional

import transformers

from crossload_worker.base import scope
from crossload_worker.base.journal import loading

_TOKENIZER_FILES = ("tokenizer_config.json", "tokenizer.json", "vocab.txt", "vocab.json")


def folder_with(model: Any, *names: str) -> Optional[str]:
    """An adapter's own folder comes before its base's."""
    for folder in filter(None, [getattr(model, "adapter_folder", None), model.name_or_path]):
        if any(os.path.exists(os.path.join(folder, name)) for name in names):
            return str(folder)
    return None


def has_tokenizer(model: Any) -> bool:
    return bool(folder_with(model, *_TOKENIZER_FILES))


def tokenizer(model: Any) -> Any:
    return _load_tokenizer(folder_with(model, *_TOKENIZER_FILES) or model.name_or_path)


@lru_cache(maxsize=None)
def _load_tokenizer(folder: str) -> Any:
    with loading():
        return transformers.AutoTokenizer.from_pretrained(folder)


def process_images(model: Any, images: Any) -> Dict[str, Any]:
    processor = transformers.AutoImageProcessor.from_pretrained(model.name_or_path)
    scope.called("image processor")
    return {name: t.numpy() for name, t in processor(images=images, return_tensors="pt").items()}


def process_clips(model: Any, clips_at: Callable[[int], List[Any]]) -> Dict[str, Any]:
    with loading():
        extractor = transformers.AutoFeatureExtractor.from_pretrained(model.name_or_path)
    clips = clips_at(extractor.sampling_rate)
    # Whisper's has a window of its own, to which it pads and cuts.
    window = getattr(extractor, "n_samples", None)
    if window and max(map(len, clips)) > window:
        scope.leave_out(f"all after {window / extractor.sampling_rate:g} s of the longer clips")
    padding = {} if window else {"padding": True}
    scope.called("audio processor")
    features = extractor(
        clips, sampling_rate=extractor.sampling_rate, return_tensors="pt", **padding
    )
    return {name: tensor.numpy() for name, tensor in features.items()}
