"""Inputs that a model may take, going by its `forward` and its config."""

import inspect
from typing import Any, Callable, Dict, Iterator, List

import numpy as np

from crossload_plugins.transformers.worker.suite.shrinking import PLAIN_TOKENS

_ROWS, _TOKENS = 2, 12
# The first few ids are special in most vocabularies.
_FIRST_TOKEN = 5


def candidates(model: Any, random: Any) -> Iterator[Dict[str, Any]]:
    """First with each kind of input that it names, and then with its main one alone."""
    names = kinds(model)
    main = [name for name in names if name in (model.main_input_name, "decoder_input_ids")]
    for chosen in [names] if main in (names, []) else [names, main]:
        inputs = {name: _MAKERS[name](model.config, random) for name in chosen}
        if "input_ids" in inputs and "attention_mask" in _parameters(model):
            inputs["attention_mask"] = np.ones((_ROWS, _TOKENS), "int64")
        yield inputs


def kinds(model: Any) -> List[str]:
    return [name for name in _MAKERS if name in _parameters(model)]


def _parameters(model: Any) -> Any:
    return inspect.signature(model.forward).parameters


def _setting(config: Any, default: Any, *names: str) -> Any:
    parts = [getattr(config, part, None) for part in ("vision_config", "audio_config")]
    found = (getattr(part, name, None) for part in (*parts, config) for name in names)
    return next(filter(None, found), default)


def _tokens(config: Any, random: Any) -> Any:
    size = min(_setting(config, PLAIN_TOKENS, "vocab_size"), PLAIN_TOKENS)
    return random.randint(_FIRST_TOKEN, size, (_ROWS, _TOKENS), "int64")


def _pixels(config: Any, random: Any) -> Any:
    size = _setting(config, 64, "image_size")
    sides = size if isinstance(size, (list, tuple)) else (size, size)
    frames = [config.num_frames] if hasattr(config, "num_frames") else []
    return _normal(random, *frames, _setting(config, 3, "num_channels"), *sides)


def _sound(config: Any, random: Any) -> Any:
    if hasattr(config, "max_length") and hasattr(config, "frequency_stride"):
        return _normal(random, config.max_length, config.num_mel_bins)
    is_codec = hasattr(config, "codebook_size")
    return _normal(random, 1, 4000) if is_codec else _normal(random, 4000)


def _spectrogram(config: Any, random: Any) -> Any:
    if hasattr(config, "num_mel_bins") and hasattr(config, "max_source_positions"):
        return _normal(random, config.num_mel_bins, 2 * config.max_source_positions)
    names = "num_mel_bins", "input_feat_per_channel", "feature_projection_input_dim"
    return _normal(random, 64, _setting(config, 80, *names))


def _normal(random: Any, *shape: int) -> Any:
    return random.normal(size=(_ROWS, *shape)).astype("float32")


_MAKERS: Dict[str, Callable[[Any, Any], Any]] = {
    "input_ids": _tokens,
    "pixel_values": _pixels,
    "input_values": _sound,
    "input_features": _spectrogram,
    "decoder_input_ids": _tokens,
}
