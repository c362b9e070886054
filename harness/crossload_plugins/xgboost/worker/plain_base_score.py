"""Writes a JSON model's intercept as one number, since a release before 3.1 ignores a list."""

import re

from crossload_worker.sdk.hooks import FormatHooks, RewriteHooks, Unsupported

_LIST_OF_ONE = re.compile(rb'("base_score":\s*")\[([^],]+)\]"')


def rewrite(path: str, own: FormatHooks) -> None:
    with open(path, "rb") as file:
        content, count = _LIST_OF_ONE.subn(rb'\1\2"', file.read())
    if not count:
        raise Unsupported("its base_score is not a list of one number.")
    with open(path, "wb") as file:
        file.write(content)


HOOKS = RewriteHooks(rewrite)
