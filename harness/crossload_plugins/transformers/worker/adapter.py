"""Hugging Face's models, in PyTorch."""

import os
from functools import partial
from typing import Any, Dict

import numpy as np
import transformers

from crossload_worker.base import scope
from crossload_worker.sdk import tables
from crossload_worker.sdk.hooks import AdapterHooks, Noise
from crossload_worker.sdk.signatures import Input, InputError, Runner, fit

_ROWS = 2
_TOKENS = 16


def owns(model: Any) -> bool:
    return hasattr(model, "base_model_prefix") and hasattr(model, "forward")


def infer(model: Any, inputs: Any) -> Any:
    import torch

    if tables.is_frame(inputs):
        inputs = {name: np.array(inputs[name].tolist()) for name in inputs}
    tokens: Dict[str, Any] = {}
    if any(values.dtype.kind == "U" for values in inputs.values()):
        # How the text is split is part of what a new version can change.
        inputs = tokens = _tokenize(model, inputs)
    elif len(inputs) == 1:
        inputs = fit(inputs, [Input(_main_input(model))])
    tensors = {name: torch.from_numpy(values).to(model.device) for name, values in inputs.items()}
    tensors = {n: t.to(model.dtype) if t.is_floating_point() else t for n, t in tensors.items()}
    if (
        model.config.is_encoder_decoder
        and getattr(model.config, "decoder_start_token_id", None) is not None
    ):
        start = torch.full(
            (len(next(iter(inputs.values()))), 1), model.config.decoder_start_token_id
        )
        tensors.setdefault("decoder_input_ids", start.to(model.device))
    _note_what_is_not_run(model, tokenized=bool(tokens))
    scope.called("forward")
    with torch.no_grad():
        result = model.eval()(**tensors, return_dict=True)
    # The rest are caches, whose layout is no part of the model's answer.
    outputs = {name: value for name, value in result.items() if torch.is_tensor(value)}
    return dict(outputs, **({"input_ids": tokens["input_ids"]} if tokens else {}))


def runner(model: Any) -> Runner:
    return Runner(
        partial(infer, model),
        synthesize=partial(_synthesize, model),
        process_images=partial(_process_images, model),
    )


def scramble(model: Any, noise: Noise) -> None:
    _torch().scramble(model, noise)


def placed(model: Any) -> Any:
    return _torch().placed(model)


def watch_gpu(model: Any) -> Any:
    return _torch().watch_gpu(model)


def _torch() -> Any:
    """Import it late, since transformers can be installed with no PyTorch."""
    from crossload_plugins.torch.worker import adapter

    return adapter


def _note_what_is_not_run(model: Any, tokenized: bool) -> None:
    def is_saved(name: str) -> bool:
        return bool(model.name_or_path) and os.path.exists(os.path.join(model.name_or_path, name))

    if getattr(model, "can_generate", bool)():
        scope.leave_out("generate, decode and any chat template: only one forward pass ran")
    if is_saved("tokenizer_config.json") and not tokenized:
        scope.leave_out("the tokenizer, as the inputs are not text")
    is_accounted_for = any("image processor" in text for text in (*scope.ran, *scope.left_out))
    if is_saved("preprocessor_config.json") and not is_accounted_for:
        scope.leave_out("the model's processor, as the inputs came as arrays")


def _process_images(model: Any, images: Any) -> Dict[str, Any]:
    processor = transformers.AutoImageProcessor.from_pretrained(model.name_or_path)
    scope.called("image processor")
    return {name: t.numpy() for name, t in processor(images=images, return_tensors="pt").items()}


def _main_input(model: Any) -> str:
    return str(getattr(model, "main_input_name", "input_ids"))


def _tokenize(model: Any, inputs: Dict[str, Any]) -> Dict[str, Any]:
    texts = [values.ravel().tolist() for values in inputs.values() if values.dtype.kind == "U"]
    if len(texts) > 2:
        raise InputError("a tokenizer takes one column of text, or a pair. Drop the others.")
    tokenizer = transformers.AutoTokenizer.from_pretrained(model.name_or_path)
    scope.called("tokenizer")
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    return dict(tokenizer(*texts, padding=True, truncation=True, return_tensors="np"))


def _synthesize(model: Any, random: Any) -> Dict[str, Any]:
    config = model.config
    name = _main_input(model)
    if name == "input_ids":
        return {name: random.randint(config.vocab_size, size=(_ROWS, _TOKENS), dtype="int64")}
    if name == "pixel_values":
        size = getattr(config, "image_size", None) or 224
        sides = tuple(size) if isinstance(size, (list, tuple)) else (size, size)
        shape = (getattr(config, "num_channels", 3), *sides)
    elif name == "input_features":
        shape = (config.num_mel_bins, 2 * config.max_source_positions)
    else:  # A second of sound.
        shape = (16_000,)
    return {name: random.normal(size=(_ROWS, *shape)).astype("float32")}


HOOKS = AdapterHooks(
    owns=owns,
    runner=runner,
    scramble=scramble,
    placed=placed,
    watch_gpu=watch_gpu,
    settings=("device", "tf32", "onednn", "precision"),
)
