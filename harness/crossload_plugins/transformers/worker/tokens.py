"""Turns rows of text, or of chat messages, into tokens."""

from typing import Any, Dict, List, NamedTuple, Optional

import numpy as np

from crossload_worker.base import scope
from crossload_worker.sdk import arrays, tables, texts
from crossload_worker.sdk.signatures import InputError


class Prompts(NamedTuple):
    # One column of text, or a pair.
    columns: List[List[str]]
    # The chat template wrote them, with the special tokens.
    is_chat: bool = False


def has_text(inputs: Any) -> bool:
    return _messages(inputs) is not None or bool(texts.columns(inputs))


def as_prompts(tokenizer: Any, inputs: Any, chat: bool = False) -> Prompts:
    """With `chat`, plain text is a user's message where the tokenizer has a template."""
    messages = _messages(inputs)
    if messages is None:
        columns = texts.columns(inputs)
        if len(columns) not in (1, 2):
            raise InputError("a tokenizer takes one column of text, or a pair. Drop the others.")
        if not (chat and len(columns) == 1 and getattr(tokenizer, "chat_template", None)):
            return Prompts(columns)
        messages = [[{"role": "user", "content": text}] for text in columns[0]]
    scope.called("chat template")
    rendered = [
        tokenizer.apply_chat_template(row, tokenize=False, add_generation_prompt=True)
        for row in messages
    ]
    return Prompts([rendered], is_chat=True)


def encode_batch(tokenizer: Any, prompts: Prompts) -> Dict[str, Any]:
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    return dict(_encode(tokenizer, prompts, prompts.columns, padding=True, return_tensors="np"))


def encode_rows(tokenizer: Any, prompts: Prompts) -> List[Dict[str, List[int]]]:
    """Each by itself, as a request comes."""
    return [dict(_encode(tokenizer, prompts, row)) for row in zip(*prompts.columns)]


def as_output(tokenizer: Any, rows: List[List[int]]) -> arrays.Noted:
    """Each row's tokens with their ids, as one text, which stays comparable if they grow."""
    pieces = [name_tokens(tokenizer, ids) for ids in rows]
    return arrays.Noted(np.array([" ".join(row) for row in pieces]), texts.token_notes(pieces))


def name_tokens(tokenizer: Any, ids: List[int]) -> List[str]:
    names = tokenizer.convert_ids_to_tokens(ids) if tokenizer else [""] * len(ids)
    return [f"{name or ''}#{number}" for name, number in zip(names, ids)]


def _encode(tokenizer: Any, prompts: Prompts, text: Any, **keywords: Any) -> Any:
    scope.called("tokenizer")
    return tokenizer(*text, truncation=True, add_special_tokens=not prompts.is_chat, **keywords)


def _messages(inputs: Any) -> Optional[List[Any]]:
    if not tables.is_frame(inputs) or "messages" not in inputs:
        return None
    rows = inputs["messages"].tolist()
    if all(isinstance(row, str) for row in rows):
        return None
    if not all(isinstance(row, (list, np.ndarray)) for row in rows):
        raise InputError(
            "each row's `messages` must be a list, with a `role` and a `content` each."
        )
    return [list(row) for row in rows]
