"""Hugging Face's models, in PyTorch."""

from functools import partial
from typing import Any, Dict, Iterator, List, Optional, Tuple

import numpy as np

from crossload_plugins.transformers.worker import saved, tokens
from crossload_worker.base import scope
from crossload_worker.sdk import arrays, tables
from crossload_worker.sdk.hooks import AdapterHooks, Move, Noise
from crossload_worker.sdk.signatures import Call, Input, Runner, fit

_ROWS = 2
_TOKENS = 16


def owns(model: Any) -> bool:
    return hasattr(model, "base_model_prefix") and hasattr(model, "forward")


def infer(model: Any, inputs: Any) -> Any:
    """A recipe's model gets one forward pass."""
    if _generates(model):
        scope.leave_out("generate and decode: a recipe's model needs an infer() for those")
    return forward(model, inputs)


def forward(model: Any, inputs: Any) -> Dict[str, Any]:
    import torch

    tensors = _as_tensors(model, _as_arrays(model, inputs))
    # How the text is split is part of what a new version can change.
    is_text = tokens.has_text(inputs)
    split = {"input_ids": arrays.Incidental(tensors["input_ids"])} if is_text else {}
    start = getattr(model.config, "decoder_start_token_id", None)
    if model.config.is_encoder_decoder and start is not None:
        rows = len(next(iter(tensors.values())))
        tensors.setdefault("decoder_input_ids", torch.full((rows, 1), start).to(model.device))
    _note_what_is_not_run(model, tokenized=bool(split))
    scope.called("forward")
    with torch.no_grad():
        result = model.eval()(**tensors, return_dict=True)
    # The rest are caches, whose layout is no part of the model's answer.
    return dict({name: value for name, value in result.items() if torch.is_tensor(value)}, **split)


def runner(model: Any, max_new_tokens: Optional[int] = None) -> Runner:
    return Runner(
        partial(forward, model),
        synthesize=partial(_synthesize, model),
        process_images=partial(saved.process_images, model),
        process_clips=partial(saved.process_clips, model),
        takes_text=True,
        further=partial(_further_calls, model, max_new_tokens),
        arguments=partial(_arguments, model),
        classes=partial(_classes, model),
    )


def scramble(model: Any, noise: Noise) -> None:
    _torch().scramble(model, noise)


def nudge(model: Any, move: Move) -> Any:
    return _torch().nudge(model, move)


def placed(model: Any) -> Any:
    return _torch().placed(model)


def watch_gpu(model: Any) -> Any:
    return _torch().watch_gpu(model)


def _torch() -> Any:
    """Import it late, since transformers can be installed with no PyTorch."""
    from crossload_plugins.torch.worker import adapter

    return adapter


def _as_arrays(model: Any, inputs: Any) -> Dict[str, Any]:
    if tokens.has_text(inputs):
        tokenizer = saved.tokenizer(model)
        return tokens.encode_batch(tokenizer, tokens.as_prompts(tokenizer, inputs))
    if tables.is_frame(inputs):
        inputs = {name: np.array(inputs[name].tolist()) for name in inputs}
    return fit(inputs, [Input(_main_input(model))]) if len(inputs) == 1 else dict(inputs)


def _as_tensors(model: Any, inputs: Dict[str, Any]) -> Dict[str, Any]:
    import torch

    tensors = {name: torch.as_tensor(values).to(model.device) for name, values in inputs.items()}
    return {n: t.to(model.dtype) if t.is_floating_point() else t for n, t in tensors.items()}


def _arguments(model: Any, inputs: Any) -> Tuple[List[Any], Dict[str, Any]]:
    return [], _as_tensors(model, _as_arrays(model, inputs))


def _classes(model: Any) -> Optional[List[str]]:
    names = model.config.id2label if "Classification" in type(model).__name__ else None
    return [names[number] for number in sorted(names)] if names else None


def _generates(model: Any) -> bool:
    return bool(getattr(model, "can_generate", bool)())


def _further_calls(model: Any, limit: Optional[int], inputs: Any) -> Iterator[Call]:
    if tokens.has_text(inputs):
        yield Call("tokenize", partial(_tokenize, model, inputs))
    if _generates(model):
        yield Call("generate", partial(_generate, model, inputs, limit))
    elif type(model).__name__.endswith("ForCTC") and saved.has_tokenizer(model):
        yield Call("decode", partial(_transcribe, model, inputs))


def _tokenize(model: Any, inputs: Any) -> Dict[str, Any]:
    tokenizer = saved.tokenizer(model)
    rows = tokens.encode_rows(tokenizer, tokens.as_prompts(tokenizer, inputs, _generates(model)))
    split = tokens.as_output(tokenizer, [row["input_ids"] for row in rows])
    return {"tokens": arrays.Incidental(split)}


def _generate(model: Any, inputs: Any, limit: Optional[int]) -> Dict[str, Any]:
    from crossload_plugins.transformers.worker import generation

    is_text = tokens.has_text(inputs)
    tokenizer = saved.tokenizer(model) if is_text or saved.has_tokenizer(model) else None
    is_chat = False
    if is_text:
        prompts = tokens.as_prompts(tokenizer, inputs, chat=True)
        rows, is_chat = tokens.encode_rows(tokenizer, prompts), prompts.is_chat
    else:
        batch = _as_arrays(model, inputs)
        rows = [_without_padding(dict(zip(batch, row))) for row in zip(*batch.values())]
    batches = [_as_tensors(model, {n: np.array([v]) for n, v in row.items()}) for row in rows]
    return generation.generate(model, tokenizer, batches, limit, is_chat)


def _without_padding(row: Dict[str, Any]) -> Dict[str, Any]:
    row = {name: v for name, v in row.items() if not name.startswith(("decoder_", "labels"))}
    if "input_ids" not in row or "attention_mask" not in row:
        return row
    kept = row["attention_mask"] != 0
    return {name: v[kept] if np.shape(v) == kept.shape else v for name, v in row.items()}


def _transcribe(model: Any, inputs: Any) -> Dict[str, Any]:
    from crossload_plugins.transformers.worker import generation

    return generation.transcribe(saved.tokenizer(model), forward(model, inputs)["logits"])


def _note_what_is_not_run(model: Any, tokenized: bool) -> None:
    takes_tokens = _main_input(model) == "input_ids"
    if takes_tokens and saved.has_tokenizer(model) and not tokenized:
        scope.leave_out("the tokenizer, as the inputs are not text")
    is_accounted_for = any(" processor" in text for text in (*scope.ran, *scope.left_out))
    if saved.folder_with(model, "preprocessor_config.json") and not is_accounted_for:
        scope.leave_out("the model's processor, as the inputs came as arrays")


def _main_input(model: Any) -> str:
    return str(getattr(model, "main_input_name", "input_ids"))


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
    nudge=nudge,
    infer=infer,
    placed=placed,
    watch_gpu=watch_gpu,
    settings=("device", "tf32", "onednn", "precision"),
)
