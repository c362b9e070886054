"""Globs, of which thousands may be plain names that a look-up can find."""

import re
from collections.abc import Set
from fnmatch import fnmatchcase

_ESCAPED = re.compile(r"\[([*?[])\]")


def escape(name: str) -> str:
    return re.sub(r"[*?[]", r"[\g<0>]", name)


def only_match(pattern: str) -> str | None:
    """The one name that a glob with no wildcard matches."""
    name = _ESCAPED.sub(r"\1", pattern)
    return name if escape(name) == pattern else None


def matches_any(pattern: str, names: Set[str]) -> bool:
    if (name := only_match(pattern)) is not None:
        return name in names
    return any(fnmatchcase(name, pattern) for name in names)
