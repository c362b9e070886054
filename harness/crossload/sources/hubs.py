"""Fetches models from the hubs that plugins know, such as hf://."""

import pkgutil
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from crossload.catalogue.formats import FORMATS
from crossload.catalogue.interface import HubFiles, OptionValues
from crossload.catalogue.registry import plugins
from crossload.core.sources import Model
from crossload.util.folders import downloads_folder
from crossload.util.hashing import hash_value
from crossload.util.locking import file_lock, scratch
from crossload.util.progress import Progress

_HUBS = {scheme: how for plugin in plugins().values() for scheme, how in plugin.hubs.items()}


class Fetched(NamedTuple):
    path: Path
    pinned: str


# A branch may move, and one run must see one commit.
_fetched: dict[str, Fetched] = {}


def is_hub_url(text: str) -> bool:
    scheme, separator, _ = text.partition("://")
    return bool(separator) and scheme in _HUBS


def fetch_from_hub(url: str, progress: Progress) -> Fetched:
    if url not in _fetched or not _fetched[url].path.exists():
        with progress.doing(f"download {url}", slow=True):
            found: HubFiles = pkgutil.resolve_name(_HUBS[url.partition("://")[0]])(url)
        if found.pinned != url:
            progress.say(f"{url} is {found.pinned}")
        _fetched[url] = _fetched[found.pinned] = Fetched(_link(found), found.pinned)
    return _fetched[url]


def pinned_url(url: str) -> str | None:
    """None unless it was fetched from a hub."""
    return _fetched[url].pinned if url in _fetched else None


def with_bases(model: Model, options: OptionValues, progress: Progress) -> Model:
    """Add the models that it is built on, each at a path on this machine."""
    find = FORMATS[model.format].bases if model.format in FORMATS else None
    bases = [
        (name, base if isinstance(base, Path) else fetch_from_hub(base, progress).path)
        for name, base in (find(model, options) if find else {}).items()
    ]
    return replace(model, bases=tuple(bases))


def _link(found: HubFiles) -> Path:
    """The hub's own cache may hold other files of the same commit, which are no part of this."""
    targets = {name: str(path.resolve()) for name, path in found.files.items()}
    entry = downloads_folder() / "sources" / f"hub-{hash_value([found.pinned, targets])}"
    with file_lock(entry.name):
        if not entry.exists():
            with scratch(downloads_folder() / "fetching") as work:
                for name, target in targets.items():
                    link = work / "entry" / name
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(target)
                entry.parent.mkdir(exist_ok=True)
                (work / "entry").rename(entry)
    return entry / found.name
