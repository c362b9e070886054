"""Makes what a framework printed safe for XML and for a terminal, and fit to be shared."""

import re
from collections.abc import Sequence

from crossload.util.credentials import redact

_ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|[@-Z\\-_])")
# What XML cannot hold, and what a terminal would act on.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    if not text.isprintable() and _UNPRINTABLE.search(text):
        text = re.sub(r"\r\n?", "\n", _ESCAPES.sub("", text))
        text = _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", text)
    return redact(text)


def count_of(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def listing(names: Sequence[str], most: int = 5) -> str:
    """Join the first few, and count the rest."""
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown
