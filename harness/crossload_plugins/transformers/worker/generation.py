"""Greedy generation, and the decoding of what a model says."""

from typing import Any, Dict, List, Optional, Tuple

import numpy as np
import torch

from crossload_plugins.transformers.worker import tokens
from crossload_worker.base import scope
from crossload_worker.sdk import arrays, texts

_MAX_NEW_TOKENS = 20
_MAX_TRANSCRIPT_TOKENS = 128
# Whisper starts with these, for the language and the task.
_FORCED_TOKENS = 4
# Each row takes a pass through the model for each of its tokens.
_MAX_ROWS = 32


def generate(
    model: Any,
    tokenizer: Any,
    rows: List[Dict[str, Any]],
    limit: Optional[int],
    is_chat: bool = False,
) -> Dict[str, Any]:
    """Each of the rows is a batch of one, so that no padding has a say."""
    if len(rows) > _MAX_ROWS:
        scope.leave_out(f"generate on all but the first {_MAX_ROWS} of {len(rows)} rows")
    if not limit:
        limit = _MAX_NEW_TOKENS if "input_ids" in rows[0] else _MAX_TRANSCRIPT_TOKENS
    scope.called("generate")
    made = [_generate_row(model, row, limit) for row in rows[:_MAX_ROWS]]
    new = [ids for ids, _ in made]
    outputs: Dict[str, Any] = {"generated_ids": texts.pad(new, -1, limit).astype("int64")}
    if tokenizer:
        # A completion is shown with its prompt, and a chat's answer without.
        is_whole = not is_chat and not model.config.is_encoder_decoder
        prompts: List[List[int]] = [
            row["input_ids"][0].tolist() if is_whole else [] for row in rows
        ]
        scope.called("decode")
        said = [tokenizer.decode(p + ids, skip_special_tokens=True) for p, ids in zip(prompts, new)]
        pieces = [tokens.name_tokens(tokenizer, ids) for ids in new]
        notes = texts.token_notes(pieces, [margins for _, margins in made])
        outputs["text"] = arrays.Noted(np.array(said), notes)
    return outputs


def transcribe(tokenizer: Any, logits: Any) -> Dict[str, Any]:
    """For a model with a CTC head, which gives a token for each moment."""
    best = logits.float().topk(2)
    ids = best.indices[..., 0].tolist()
    margins = (best.values[..., 0] - best.values[..., 1]).tolist()
    scope.called("decode")
    notes = texts.token_notes([tokens.name_tokens(tokenizer, row) for row in ids], margins)
    return {"text": arrays.Noted(np.array(tokenizer.batch_decode(ids)), notes)}


def _generate_row(model: Any, row: Dict[str, Any], limit: int) -> Tuple[List[int], List[float]]:
    """Give the new tokens, and by how much each one led."""
    row = {name: tensor for name, tensor in row.items() if name != "token_type_ids"}
    room = getattr(model.config, "max_position_embeddings", None)
    if room and "input_ids" in row and not model.config.is_encoder_decoder:
        limit = max(1, min(limit, room - row["input_ids"].shape[1]))
    elif getattr(model.config, "max_target_positions", None):
        limit = min(limit, model.config.max_target_positions - _FORCED_TOKENS)
    with torch.no_grad():
        result = model.generate(
            **row,
            max_new_tokens=limit,
            do_sample=False,
            num_beams=1,
            return_dict_in_generate=True,
            output_scores=True,
        )
    best = [scores[0].float().topk(2).values.tolist() for scores in result["scores"]]
    return result["sequences"][0, -len(best) :].tolist(), [first - second for first, second in best]
