"""Names the tokenizer class that follows tokenizer.json, and has no rules of its own."""

import os

from crossload_plugins.transformers.worker import settings_files
from crossload_worker.sdk.hooks import FormatHooks, RewriteHooks, Unsupported


def rewrite(path: str, own: FormatHooks) -> None:
    if not os.path.exists(os.path.join(path, "tokenizer.json")):
        raise Unsupported("it has no tokenizer.json.")
    with settings_files.editing(os.path.join(path, "tokenizer_config.json")) as config:
        config["tokenizer_class"] = "PreTrainedTokenizerFast"


HOOKS = RewriteHooks(rewrite)
