"""Turns the files and URLs on a command line into the values of a matrix."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import yaml

from crossload.sources.hubs import is_hub_url
from crossload.sources.models.sniff import complete_prefix
from crossload.util.errors import UsageError


def parse_inputs(texts: Sequence[str]) -> Any:
    named: dict[str, Any] = {}
    for text in texts:
        name, equals, rest = text.partition("=")
        if os.path.exists(text) or not equals or "://" in name or name.startswith("{"):
            name = ""
            rest = text
        if named and (not name or "" in named or name in named):
            raise UsageError("Give --inputs once, or once for each input as --inputs NAME=FILE.")
        named[name] = parse_source(rest)
    return named.get("", named)


def parse_source(text: str) -> Any:
    """A path, a URL with its hash after `#`, or a mapping as matrix.yaml has it."""
    if text.lstrip().startswith("{") and not os.path.exists(text):
        try:
            return _locate_paths(yaml.load(text, yaml.BaseLoader))
        except yaml.YAMLError as error:
            raise UsageError(
                f"{text} is not a mapping such as {{path: a.csv, header: 3}}."
            ) from error
    if is_hub_url(text) or (text.startswith("s3://") and "#" not in text):
        return text
    if not re.match(r"(https?|s3)://", text):
        return require_path(text)
    url, _, fragment = text.rpartition("#")
    settings = dict(parse_qsl(fragment))
    if not url or not settings.keys() & {"sha256", "sha1"}:
        raise UsageError("A URL needs its hash after it, as in URL#sha256=HASH or URL#sha1=HASH.")
    return {"url": url, **settings}


def _locate_paths(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings
    key = "archive" if "archive" in settings else None if "url" in settings else "path"
    return {
        name: require_path(value)
        if name == key and isinstance(value, str)
        else _locate_paths(value)
        for name, value in settings.items()
    }


def require_path(text: str) -> Path:
    path = complete_prefix(Path(os.path.abspath(os.path.expanduser(text))))
    if not text or not path.exists():
        raise UsageError(f"{text or 'A file with no name'} does not exist.")
    return path
