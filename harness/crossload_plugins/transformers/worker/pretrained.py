"""A folder from save_pretrained, or from sentence-transformers."""

import json
import os
from importlib.util import find_spec
from typing import Any, Optional

import transformers

from crossload_plugins.transformers.worker import adapter
from crossload_worker.base import choices, scope
from crossload_worker.sdk.hooks import FormatHooks, Options
from crossload_worker.sdk.signatures import Runner


def save(model: Any, path: str) -> None:
    model.save_pretrained(path)


def load(path: str, options: Options) -> Any:
    kind = _sentence_transformers_class(path)
    if kind:
        if choices.follow("sentence-transformers", bool(find_spec("sentence_transformers"))):
            import sentence_transformers

            typed = {"model_kwargs": dtype_keywords(options)} if "dtype" in options else {}
            return getattr(sentence_transformers, kind)(path, device="cpu", **typed)
        scope.leave_out(f"{kind}: there is no sentence-transformers, so the bare transformer ran")
        if kind != "CrossEncoder":
            scope.weaken("only a part of this sentence-transformers model ran")
    return load_transformer(path, **dtype_keywords(options))


def dtype_keywords(options: Options) -> Options:
    if "dtype" not in options:
        return {}
    import torch

    name = "torch_dtype" if transformers.__version__.startswith("4.") else "dtype"
    return {name: "auto" if options["dtype"] == "auto" else getattr(torch, options["dtype"])}


def load_transformer(path: str, **keywords: Any) -> Any:
    # AutoModel would drop the head, and with it the model's answer.
    names = transformers.AutoConfig.from_pretrained(path).architectures or ["AutoModel"]
    return getattr(transformers, names[0]).from_pretrained(path, **keywords)


def runner(model: Any, options: Options) -> Optional[Runner]:
    return adapter.runner(model, options.get("max_new_tokens")) if adapter.owns(model) else None


def _sentence_transformers_class(path: str) -> Optional[str]:
    if os.path.exists(os.path.join(path, "modules.json")):
        kind = _read(path, "config_sentence_transformers.json").get("model_type")
        return kind if kind in ("CrossEncoder", "SparseEncoder") else "SentenceTransformer"
    config = _read(path, "config.json")
    marks = ("sbert_ce_default_activation_function", "sentence_transformers")
    return "CrossEncoder" if any(mark in config for mark in marks) else None


def _read(folder: str, name: str) -> Any:
    path = os.path.join(folder, name)
    if not os.path.exists(path):
        return {}
    with open(path, encoding="utf-8") as file:
        return json.load(file)


HOOKS = FormatHooks(load=load, save=save, runner=runner)
