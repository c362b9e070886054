"""Wheels, projects and folders of wheels on this machine: what they hold, and copies to build."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path

from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from crossload.util import network
from crossload.util.folders import own_files
from crossload.util.hash_cache import cached_file_hashes
from crossload.util.hashing import hash_file, hash_files, hash_value

# Building a project writes these, so they are not its content.
_BUILD_OUTPUT = ("build", "dist")
# All that a build may see besides the content. They give a version number and a description.
METADATA = (".git*", "README*", "LICEN[CS]E*")


def hash_local(path: Path) -> str:
    """The hash of a local wheel or project."""
    return hash_value(hash_files(path, local_files(path))) if path.is_dir() else hash_file(path)


def local_files(path: Path) -> Iterable[Path]:
    def is_content(file: Path) -> bool:
        parts = file.relative_to(path).parts
        generated = parts[0] in _BUILD_OUTPUT or any(p.endswith(".egg-info") for p in parts)
        # A project may hold its own matrix, and a lock cannot cover itself.
        return not generated and not (file.parent.name == "images" and file.suffix == ".lock")

    return filter(is_content, own_files(path)) if path.is_dir() else [path]


@contextmanager
def clean_copy(path: Path, around: Sequence[str]) -> Iterator[Path]:
    """A project as its hash covers it, so that a build neither finds nor leaves build/lib.

    The folders above the copy link to those of the original's entries that match `around`.
    """
    path = path.resolve()
    if not path.is_dir():
        yield path
        return
    with tempfile.TemporaryDirectory() as top:
        copy = Path(top, *path.parts[1:])
        copy.mkdir(parents=True)
        for file in local_files(path):
            target = copy / file.relative_to(path)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, target)
        _link_entries(path, copy, METADATA)
        for original, mirror in zip(path.parents, copy.parents, strict=False):
            _link_entries(original, mirror, around)
        yield copy


def _link_entries(original: Path, mirror: Path, patterns: Sequence[str]) -> None:
    with suppress(PermissionError):
        for name in os.listdir(original):
            if any(fnmatchcase(name, p) for p in patterns) and not (mirror / name).exists():
                (mirror / name).symlink_to(original / name)


def hash_links(options: Sequence[str]) -> list[str]:
    """The hashes of the files in a requirements file's own --find-links folders."""
    links = (option.removeprefix("-f ") for option in options if option.startswith("-f file:"))
    folders = filter(None, (network.local_folder(link, Path()) for link in links))
    return sorted(digest for folder in folders for _, _, digest in _releases(folder))


def local_releases(options: Sequence[str], root: Path) -> dict[tuple[str, Version], set[str]]:
    """The hashes of each release in every folder that uv would look in, by name and version."""
    main, others, links = network.indexes(options, root)
    folders = [network.local_folder(link, root) for link in links]
    for index in filter(None, (network.local_folder(url, root) for url in [main, *others] if url)):
        folders += [project for project in index.iterdir() if project.is_dir()]
    found: dict[tuple[str, Version], set[str]] = {}
    for folder in filter(None, folders):
        for name, version, digest in _releases(folder):
            found.setdefault((name, version), set()).add(digest)
    return found


def _releases(folder: Path) -> Iterator[tuple[str, Version, str]]:
    files = [path for path in folder.iterdir() if re.search(r"\.(whl|tar\.gz|zip)$", path.name)]
    for path, digest in cached_file_hashes(files, str(folder)).items():
        parse = parse_wheel_filename if path.endswith(".whl") else parse_sdist_filename
        with suppress(ValueError):
            name, version = parse(os.path.basename(path))[:2]
            yield canonicalize_name(name), version, digest
