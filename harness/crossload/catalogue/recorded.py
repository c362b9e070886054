"""Helpers with which plugins read the versions that a model's file records."""

import re
from pathlib import Path

from crossload.catalogue.interface import Provenance
from crossload.catalogue.registry import plugins
from crossload.util.pickles import search_pickle

RELEASE = rb"(\d+\.\d+(?:\.\d+)?)"


def read_release(text: str) -> str | None:
    """A nightly or a vendor's build stands for the release that it led to."""
    match = re.match(RELEASE.decode(), text)
    return match[1] if match else None


def read_json_release(content: bytes, key: str) -> str | None:
    match = re.search(rb'"%b"\s*:\s*"([^"]*)"' % key.encode(), content)
    return read_release(match[1].decode(errors="replace")) if match else None


def read_pickle(path: Path, found: Provenance) -> None:
    """Add the packages that a pickle names, in one pass over it for all plugins."""
    entries = [entry for plugin in plugins().values() for entry in plugin.pickled]
    entries.sort(key=lambda entry: entry.priority)
    patterns: dict[str, bytes] = {}
    for entry in entries:
        # A module's name follows the GLOBAL opcode, or its own length.
        module = entry.module.encode()
        patterns[entry.module] = rb"%b(?<=[\0-\x60c]%b)\.\w" % (module, module)
        patterns |= entry.patterns
    matches = search_pickle(path, patterns)
    for entry in entries:
        if entry.module in matches:
            found.packages[entry.distribution] = None
    for entry in entries:
        if entry.read:
            entry.read(matches, found)
