"""An estimator as skops saves it, with no pickle."""

from functools import partial
from typing import Any

import skops.io

from crossload_worker.base import choices
from crossload_worker.sdk.hooks import FormatHooks, Options


def save(model: Any, path: str) -> None:
    skops.io.dump(model, path)


def load(path: str, options: Options) -> Any:
    """A reader trusts the file's own types unless a writer has shown that none needs it."""
    trusting = partial(_load_trusting, path)
    if not choices.is_writer and not choices.is_settled("skops.io.load"):
        return trusting()
    ways = {"nothing": partial(skops.io.load, path), "the file's types as `trusted`": trusting}
    return choices.first_that_works("skops.io.load", ways)


def _load_trusting(path: str) -> Any:
    return skops.io.load(path, trusted=skops.io.get_untrusted_types(file=path))


HOOKS = FormatHooks(load=load, save=save)
