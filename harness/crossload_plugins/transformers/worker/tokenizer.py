"""A tokenizer's folder, with no model."""

import os
from functools import partial
from typing import Any, Dict, List, Tuple

import numpy as np
import transformers

from crossload_plugins.transformers.worker import tokens
from crossload_worker.base import scope
from crossload_worker.sdk import arrays, texts
from crossload_worker.sdk.hooks import FormatHooks, Options
from crossload_worker.sdk.signatures import Call, Runner


def load(path: str, options: Options) -> Any:
    if any(os.path.exists(os.path.join(path, n)) for n in ("tokenizer_config.json", "config.json")):
        return transformers.AutoTokenizer.from_pretrained(path)
    file = os.path.join(path, "tokenizer.json")
    return transformers.PreTrainedTokenizerFast(tokenizer_file=file)


def runner(tokenizer: Any, options: Options) -> Runner:
    return Runner(
        lambda inputs: {"tokens": tokens.as_output(tokenizer, _encode(tokenizer, inputs))},
        synthesize=texts.sample,
        takes_text=True,
        further=lambda inputs: [Call("decode", partial(_decode, tokenizer, inputs))],
        arguments=_arguments,
    )


def _encode(tokenizer: Any, inputs: Any) -> List[List[int]]:
    prompts = tokens.as_prompts(tokenizer, inputs)
    return [row["input_ids"] for row in tokens.encode_rows(tokenizer, prompts)]


def _decode(tokenizer: Any, inputs: Any) -> Dict[str, Any]:
    rows = _encode(tokenizer, inputs)
    scope.called("decode")
    decoded = [tokenizer.decode(ids, skip_special_tokens=True) for ids in rows]
    return {"text": arrays.Noted(np.array(decoded), tokens.as_output(tokenizer, rows).notes)}


def _arguments(inputs: Any) -> Tuple[List[Any], Dict[str, Any]]:
    return texts.columns(inputs), {}


HOOKS = FormatHooks(load=load, runner=runner)
