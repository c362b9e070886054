"""Pickles again, in numpy 1, what names the modules of numpy 2."""

import sys

from crossload_worker.sdk.hooks import FormatHooks, RewriteHooks


def rewrite(path: str, own: FormatHooks) -> None:
    for name, module in list(sys.modules.items()):
        if name.split(".")[:2] == ["numpy", "core"]:
            sys.modules[name.replace("core", "_core", 1)] = module
    assert own.load
    assert own.save
    own.save(own.load(path, {}), path)


HOOKS = RewriteHooks(rewrite)
