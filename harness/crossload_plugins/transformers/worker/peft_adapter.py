"""A PEFT adapter. The host has put its base beside it."""

from typing import Any

import peft
import transformers

from crossload_plugins.transformers.worker import adapter
from crossload_plugins.transformers.worker.pretrained import load_transformer
from crossload_worker.sdk.hooks import FormatHooks, Options
from crossload_worker.sdk.signatures import Runner

_HEADS = {
    "CAUSAL_LM": "AutoModelForCausalLM",
    "SEQ_2_SEQ_LM": "AutoModelForSeq2SeqLM",
    "SEQ_CLS": "AutoModelForSequenceClassification",
    "TOKEN_CLS": "AutoModelForTokenClassification",
    "QUESTION_ANS": "AutoModelForQuestionAnswering",
    "FEATURE_EXTRACTION": "AutoModel",
}


def load(path: str, options: Options) -> Any:
    config = peft.PeftConfig.from_pretrained(path)
    head = _HEADS.get(getattr(config.task_type, "value", config.task_type))
    folder = path + "-base"
    if head:
        base = getattr(transformers, head).from_pretrained(folder, **_labels(path))
    else:
        base = load_transformer(folder)
    model = peft.PeftModel.from_pretrained(base, path)
    model.adapter_folder = path
    return model


def _labels(path: str) -> Options:
    """An adapter holds the head that it trained, and its base may have none of that size."""
    weights = peft.utils.load_peft_weights(path, device="cpu")
    heads = [t for n, t in weights.items() if n.endswith((".classifier.weight", ".score.weight"))]
    heads += [t for n, t in weights.items() if n.endswith(".classifier.out_proj.weight")]
    return {"num_labels": len(heads[0]), "ignore_mismatched_sizes": True} if heads else {}


def runner(model: Any, options: Options) -> Runner:
    return adapter.runner(model, options.get("max_new_tokens"))


HOOKS = FormatHooks(load=load, runner=runner)
