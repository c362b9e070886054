"""The keys that name files: `model:`, `expected:`, and those inside `inputs:`."""

import glob
import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from crossload.catalogue.frameworks import FRAMEWORKS
from crossload.core.sources import Download, Source
from crossload.sources.archives import is_named_as_archive
from crossload.sources.hubs import is_hub_url
from crossload.sources.models.documents import holds_no_model, is_document
from crossload.sources.models.recognise import recognise
from crossload.sources.models.sniff import complete_prefix, main_file
from crossload.util.errors import UnreadableError
from crossload.util.yaml_nodes import Node

KEYS = ("url", "sha256", "sha1", "archive", "path", "unpack")
_DIGITS = {"sha256": 64, "sha1": 40}
_TAKEN = {*sys.stdlib_module_names, *(name for f in FRAMEWORKS.values() for name in f.modules)}


def read_source(node: Node, must_exist: bool = True) -> Source:
    if node.is_mapping:
        return source_from(node, node.keys(KEYS), must_exist)
    return source_from(node, {"path": node}, must_exist)


def source_from(node: Node, settings: Mapping[str, Node], must_exist: bool = True) -> Source:
    source = _locate(node, settings, must_exist)
    return replace(source, unpack=settings["unpack"].boolean()) if "unpack" in settings else source


def as_own_file(source: Source) -> Source:
    """For the user's own loader. Many formats are zip or tar files under another ending."""
    origin = source.origin
    name = urlsplit(origin.url).path if isinstance(origin, Download) else origin.name
    return source if source.inner or is_named_as_archive(name) else replace(source, unpack=False)


def _locate(node: Node, settings: Mapping[str, Node], must_exist: bool) -> Source:
    inner = settings["path"].text() if "path" in settings else ""
    if "url" in settings:
        return Source(_download(node, settings), node.location, inner)
    if hashes := [settings[key] for key in _DIGITS if key in settings]:
        hashes[0].fail(f"`{hashes[0].label}` goes with `url`.")
    if "archive" in settings:
        return Source(settings["archive"].path(), node.location, inner)
    node.require(settings, "path")
    if inner.startswith("s3://") or is_hub_url(inner):
        return Source(Download(inner, "", ""), node.location)
    if "://" in inner:
        node.fail("a URL needs its hash. Write it as {url: ..., sha256: ...}.")
    path = complete_prefix(settings["path"].as_path())
    return Source(
        path if path.exists() or not must_exist else settings["path"].path(), node.location
    )


class Matches(NamedTuple):
    # Each model: a name of its own, its `{name}`, and its path.
    models: list[tuple[str, str, Path]]
    passed_over: list[Path]


def expand(node: Node, is_recognised: bool) -> Matches | None:
    """None unless it is a glob. `is_recognised` if the content is to tell each model's format."""
    pattern = "" if node.is_mapping else os.path.expanduser(node.text())
    if "://" in pattern or not re.search(r"[*?[]", pattern) or node.as_path().exists():
        return None
    root = node.file.parent
    matches = sorted(glob.glob(pattern, root_dir=root, recursive=True))
    paths = _without_parts([Path(os.path.abspath(root / match)) for match in matches])
    if not paths:
        node.fail(f"{node.text()} matches no file. Paths are relative to {node.file.name}.")
    passed_over = list(filter(holds_no_model if is_recognised else is_document, paths))
    paths = [path for path in paths if path not in passed_over]
    if not paths:
        names_of = ", ".join(path.name for path in passed_over[:10])
        node.fail(
            f"{node.text()} matches no model in a format that crossload knows, but {names_of}.\n"
            "Name their format, or give a recipe that defines load(path)."
        )
    parts = node.as_path().parts
    wild = [place for place, part in enumerate(parts) if part != glob.escape(part)]
    wild = [place for place in wild if place >= len(parts) - len(Path(pattern).parts)]
    # What the wildcards matched, from the first to the last.
    spans = {p: p.parts[wild[0] : len(p.parts) - (len(parts) - 1 - wild[-1])] for p in paths}
    names = {
        p: (*s[:-1], p.stem) if p.is_file() and s[-1:] == (p.name,) else s for p, s in spans.items()
    }
    repeated = len(set(names.values())) < len(names)
    models = [("-".join((spans if repeated else names)[p]), "/".join(names[p]), p) for p in paths]
    return Matches(models, passed_over)


def _without_parts(paths: list[Path]) -> list[Path]:
    """A model of several files is one model."""
    mains = []
    parts = set[Path]()
    for path in paths:
        model = None
        if path.is_file():
            # Otherwise it is a part itself, or its own case will say what is wrong.
            with suppress(UnreadableError):
                model = recognise(path)
                parts.update(model.beside)
        # Models can share their main file, as the epochs of a checkpoint do.
        mains.append(path if model and model.path == path else main_file(path))
    return [path for path in dict.fromkeys(mains) if path not in parts]


def _download(node: Node, settings: Mapping[str, Node]) -> Download:
    url = settings["url"].text()
    if not re.match(r"(https?|s3)://[^/\s]", url):
        settings["url"].fail("`url` must start with https://, http:// or s3://.")
    algorithms = [name for name in _DIGITS if name in settings]
    if url.startswith("s3://") and not algorithms:
        return Download(url, "", "")
    if len(algorithms) != 1:
        node.fail("a URL needs one hash, `sha256` or `sha1`. `sha256sum FILE` prints it.")
    (algorithm,) = algorithms
    digest = settings[algorithm].text().lower()
    if not re.fullmatch(f"[0-9a-f]{{{_DIGITS[algorithm]}}}", digest):
        settings[algorithm].fail(f"`{algorithm}` must be {_DIGITS[algorithm]} hexadecimal digits.")
    return Download(url, algorithm, digest)


def read_recipe(node: Node) -> Path:
    path = node.path()
    if path.suffix != ".py" or not path.is_file():
        node.fail(f"{node.text()} is not a .py file.")
    if path.stem in _TAKEN:
        node.fail(f"{path.name} would be taken for the module `{path.stem}`. Rename the recipe.")
    return path
