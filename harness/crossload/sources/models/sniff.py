"""Asks the plugins for the format of a file or folder, and for a model's main file."""

import os
import re
from pathlib import Path

from crossload.catalogue.candidate import Candidate
from crossload.catalogue.registry import plugins


def sniff(path: Path) -> str | None:
    candidate = Candidate(path)
    recognisers = [entry for plugin in plugins().values() for entry in plugin.recognisers]
    for recogniser in sorted(recognisers, key=lambda entry: entry.priority):
        if name := recogniser.sniff(candidate):
            return name
    return None


def main_file(path: Path) -> Path:
    """Find the file that describes a model, given any of its files."""
    for plugin in plugins().values():
        for pattern, endings in plugin.parts.items():
            if re.search(pattern, path.name):
                others = (path.with_name(re.sub(pattern, ending, path.name)) for ending in endings)
                return next(filter(Path.is_file, others), path)
    return path


def complete_prefix(path: Path) -> Path:
    """Frameworks name a model of several files by their prefix."""
    endings = [ending for plugin in plugins().values() for ending in plugin.prefix_endings]
    longer = (Path(f"{path}{ending}") for ending in ("", *endings))
    return next(filter(os.path.exists, longer), path)
