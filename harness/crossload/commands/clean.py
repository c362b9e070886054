"""`crossload clean`: shows the disk that crossload has taken, and frees it."""

import os
import re
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from rich.filesize import decimal

from crossload.store.manifest import NAME
from crossload.util.errors import EnvError, Exit, UsageError
from crossload.util.folders import cache_folder, display_path, downloads_folder, remove

# The cache folder may be one that holds other things too, so each of its parts goes by its name.
_PACKAGES = ("uv", "conda", "repodata")
_REMEMBERED = ("images/1", "hashes", "inputs", "results")
_RECORD = re.compile(r"[0-9a-f]{32,64}(\.json)?|\.[0-9a-f]{32}\.partial")
_ENVIRONMENT = re.compile(r"[0-9a-f]{16}")
_KERNELS = re.compile(r"(local|docker)-[0-9a-f]{16}")
_COPY = re.compile(r"[0-9a-f]{40,64}")
_DOWNLOAD = re.compile(r"(sha1|sha256|s3)-[0-9a-f]{32,}")


@dataclass(frozen=True)
class _Item:
    name: str
    size: int
    free: Callable[[], object]


def main(arguments: Namespace) -> Exit:
    """With --artifact, only those artifacts go."""
    artifacts: Path = arguments.artifacts
    patterns: Sequence[str] = arguments.artifact
    dry_run: bool = arguments.dry_run
    cache = cache_folder()
    seen = set[tuple[int, int]]()

    def folders(paths: Iterator[Path] | Sequence[Path]) -> list[_Item]:
        return [
            _Item(display_path(p), _size(p, seen), partial(remove, p)) for p in paths if p.is_dir()
        ]

    stored = _artifacts(artifacts)
    named = [
        p for p, names in stored.items() if any(fnmatchcase(n, g) for n in names for g in patterns)
    ]
    if patterns and not named:
        raise UsageError(
            f"No artifact in {display_path(artifacts)} matches. One is CASE/FORMAT/WRITER."
        )
    newest, superseded = _outcomes(artifacts)
    sources = downloads_folder() / "sources"
    groups = {
        "local environments": (
            not patterns,
            folders(_list_matching(cache / "environments", _ENVIRONMENT)),
        ),
        "images": (not patterns, list(_images(tidy=not patterns and not dry_run))),
        "packages": (not patterns, folders([cache / "downloads" / name for name in _PACKAGES])),
        "what was kept to save work": (not patterns, folders(list(_list_remembered(cache)))),
        "GPU kernels": (not patterns, folders(_list_matching(cache / "kernels", _KERNELS))),
        "files from commits": (not patterns, folders(_list_matching(cache / "refs", _COPY))),
        "downloaded models": (arguments.downloads, folders(_list_matching(sources, _DOWNLOAD))),
        "superseded outcomes": (not patterns, folders(superseded)),
        "outcomes": (arguments.outcomes, folders(newest)),
        "artifacts that were named": (True, folders(named)),
        "artifacts": (False, folders([path for path in stored if path not in named])),
    }
    status = Exit.OK
    freed = 0
    for title, (goes, items) in groups.items():
        if items:
            fate = "kept" if not goes else "would be removed" if dry_run else "removed"
            print(f"{title}: {len(items)}, {decimal(sum(item.size for item in items))}, {fate}")
        if not goes:
            continue
        for item in items:
            try:
                if not dry_run:
                    item.free()
                freed += item.size
                print(f"  {decimal(item.size):>9}  {item.name}")
            except (OSError, EnvError) as error:
                status = Exit.NO_ANSWER
                print(f"  {'kept':>9}  {item.name}: {error}")
    print(f"{decimal(freed)} {'would be' if dry_run else 'is'} freed.")
    return status


def _list_matching(parent: Path, pattern: re.Pattern[str]) -> Iterator[Path]:
    return (path for path in sorted(parent.glob("*")) if pattern.fullmatch(path.name))


def _list_remembered(cache: Path) -> Iterator[Path]:
    """The Pythons that build images, the lists of images' files, hashes of files, and results."""
    yield from _list_matching(cache / "pythons", _ENVIRONMENT)
    for folder in (cache / name for name in _REMEMBERED if (cache / name).is_dir()):
        if all(_RECORD.fullmatch(name) for name in os.listdir(folder)):
            yield folder


def _artifacts(root: Path) -> dict[Path, tuple[str, str]]:
    """Each with the names that it goes by: its address, and that with its own folder."""
    found = (path.parent for path in sorted(root.glob(f"models/*/*/*/*/{NAME}")))
    inner = {path: path.relative_to(root / "models") for path in found}
    return {path: (name.parent.as_posix(), name.as_posix()) for path, name in inner.items()}


def _outcomes(root: Path) -> tuple[list[Path], list[Path]]:
    """The newest of each step, and those that an edit or a new lock has left behind."""
    steps: dict[Path, list[Path]] = {}
    for manifest in sorted(root.glob(f"outcomes/*/*/*/*/*/{NAME}"), key=os.path.getmtime):
        steps.setdefault(manifest.parents[1], []).append(manifest.parent)
    newest = [folders.pop() for folders in steps.values()]
    return newest, [folder for folders in steps.values() for folder in folders]


def _images(tidy: bool) -> Iterator[_Item]:
    """With `tidy`, the containers, volumes and networks of killed runs go first."""
    from crossload.runtimes.attached import translate_errors
    from crossload.runtimes.containers import Daemon
    from crossload.runtimes.image import own_images

    def untag(name: str) -> None:
        with translate_errors("Docker refused"):
            daemon.client.api.remove_image(name)

    with suppress(EnvError):  # With no daemon, there are none.
        daemon = Daemon()
        if tidy:
            daemon.remove_abandoned()
        with translate_errors("Docker could not list its images"):
            yield from (_Item(n, size, partial(untag, n)) for n, size in own_images(daemon.client))


def _size(folder: Path, seen: set[tuple[int, int]]) -> int:
    """Environments share files with each other, and each is counted once."""
    total = 0
    for parent, _, names in os.walk(folder):
        for status in (os.lstat(os.path.join(parent, name)) for name in names):
            if (status.st_dev, status.st_ino) not in seen:
                seen.add((status.st_dev, status.st_ino))
                total += status.st_size
    return total
