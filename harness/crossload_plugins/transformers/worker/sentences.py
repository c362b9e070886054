"""The embedders and cross-encoders of sentence-transformers."""

from contextlib import suppress
from functools import partial
from typing import Any, Dict, List, Tuple

import numpy as np
import sentence_transformers

from crossload_plugins.transformers.worker import adapter, tokens
from crossload_worker.base import scope
from crossload_worker.sdk import texts
from crossload_worker.sdk.hooks import Move
from crossload_worker.sdk.signatures import InputError, Runner

# The bare transformer takes all rows at once.
_MAX_BARE_ROWS = 256


def owns(model: Any) -> bool:
    names = ("SentenceTransformer", "CrossEncoder", "SparseEncoder")
    return isinstance(model, tuple(getattr(sentence_transformers, name, ()) for name in names))


def runner(model: Any) -> Runner:
    return Runner(
        partial(_infer, model),
        synthesize=partial(_synthesize, model),
        takes_text=True,
        spares=lambda names: names[1:] if names[0] in ("embeddings", "scores") else [],
        arguments=partial(_arguments, model),
    )


def nudge(model: Any, move: Move) -> Any:
    # Before 4.0, a cross-encoder is no module.
    adapter.nudge(model if hasattr(model, "state_dict") else _transformer(model), move)
    return model


def _infer(model: Any, inputs: Any) -> Dict[str, Any]:
    if not tokens.has_text(inputs):
        scope.leave_out("sentence-transformers' own modules, as the inputs are not text")
        scope.weaken("only a part of this sentence-transformers model ran")
        return adapter.forward(_transformer(model), inputs)
    (rows,), _ = _arguments(model, inputs)
    if _takes_pairs(model):
        outputs = {"scores": scope.call(model, "predict", rows)}
    else:
        embeddings = scope.call(model, "encode", rows)
        outputs = {"embeddings": getattr(embeddings, "to_dense", lambda: embeddings)()}
    return dict(outputs, **(_bare_outputs(model, inputs) if len(rows) <= _MAX_BARE_ROWS else {}))


def _bare_outputs(model: Any, inputs: Any) -> Dict[str, Any]:
    """No service uses these, but a golden file or a published artifact may hold them."""
    ran = list(scope.ran)
    outputs = {}
    with suppress(Exception):
        outputs = adapter.forward(_transformer(model), inputs)
    scope.ran[:] = ran
    return outputs


def _arguments(model: Any, inputs: Any) -> Tuple[List[Any], Dict[str, Any]]:
    if not _takes_pairs(model):
        return [texts.one_column(inputs)], {}
    columns = texts.columns(inputs)
    pairs = [text.split("\t") for text in columns[0]] if len(columns) == 1 else list(zip(*columns))
    if any(len(pair) != 2 for pair in pairs):
        raise InputError("a cross-encoder takes two columns of text, or lines with one tab each.")
    return [[tuple(pair) for pair in pairs]], {}


def _takes_pairs(model: Any) -> bool:
    return isinstance(model, sentence_transformers.CrossEncoder)


def _transformer(model: Any) -> Any:
    return model.model if _takes_pairs(model) else model[0].auto_model


def _synthesize(model: Any, random: Any) -> Dict[str, Any]:
    inputs = texts.sample(random)
    return dict(inputs, passage=np.roll(inputs["text"], 1)) if _takes_pairs(model) else inputs


HOOKS = adapter.HOOKS._replace(owns=owns, runner=runner, infer=None, nudge=nudge)
