"""Drops the keys of an adapter's config that this release of PEFT does not know."""

import dataclasses
import os
import warnings

import peft

from crossload_plugins.transformers.worker import settings_files
from crossload_worker.sdk.hooks import FormatHooks, RewriteHooks


def rewrite(path: str, own: FormatHooks) -> None:
    with settings_files.editing(os.path.join(path, "adapter_config.json")) as config:
        kind = peft.PEFT_TYPE_TO_CONFIG_MAPPING[config["peft_type"]]
        for key in sorted(config.keys() - {field.name for field in dataclasses.fields(kind)}):
            warnings.warn(f"dropped {key}={config.pop(key)!r}", stacklevel=1)


HOOKS = RewriteHooks(rewrite)
