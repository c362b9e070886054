"""Writes float32 into a model's config, which transformers 5 goes by. The weights stay."""

from typing import Any, Dict

from crossload_plugins.transformers.worker import settings_files
from crossload_worker.sdk.hooks import FormatHooks, RewriteHooks


def rewrite(path: str, own: FormatHooks) -> None:
    for file in settings_files.find(path, "config.json"):
        with settings_files.editing(file) as config:
            # With neither key, it goes by the weights.
            if "model_type" in config and not config.get("torch_dtype"):
                config["dtype"] = "float32"
            _widen(config)


def _widen(config: Dict[str, Any]) -> None:
    for key, value in config.items():
        if isinstance(value, dict):
            _widen(value)
        elif key in ("dtype", "torch_dtype") and value in ("float16", "bfloat16"):
            config[key] = "float32"


HOOKS = RewriteHooks(rewrite)
