"""Unpacks tar and zip archives into plain files, within limits, and never outside their folder."""

import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from crossload.catalogue.registry import plugins
from crossload.sources.models.sniff import sniff
from crossload.util.errors import UnreadableError

MAX_FILES = 100_000
MAX_BYTES = 64 << 30
# Weights hardly compress. What grows this much, and past the floor, is no model.
MAX_RATIO = 100
FLOOR_BYTES = 1 << 30
DAMAGED = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError)
_COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ")


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    open: Callable[[], IO[bytes] | None]


def is_named_as_archive(name: str) -> bool:
    return Path(name).suffix.lower() in ("", ".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz")


def is_archive(path: Path) -> bool:
    """Many models are zip files themselves, and so are .npz files and spreadsheets."""
    with path.open("rb") as file:
        head = file.read(512)
    if head.startswith(b"PK\x03\x04"):
        if not zipfile.is_zipfile(path):
            return path.suffix.lower() == ".zip"
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
        is_arrays = all(name.endswith(".npy") for name in names) and path.suffix.lower() != ".zip"
        marks = {"[Content_Types].xml"}.union(*(p.zip_members for p in plugins().values()))
        return not (is_arrays or sniff(path) or marks.intersection(names))
    if head[257:262] == b"ustar":
        return True
    try:
        return head.startswith(_COMPRESSED) and tarfile.is_tarfile(path)
    except DAMAGED:
        return False


def unpack(path: Path, target: Path, label: str) -> None:
    limit = min(MAX_BYTES, max(FLOOR_BYTES, MAX_RATIO * path.stat().st_size))
    try:
        with ExitStack() as stack:
            members = []
            total = 0
            # All is checked before a byte is written.
            for member in _members(path, label, stack):
                members.append(member)
                total += member.size
                name = PurePosixPath(member.name)
                if name.is_absolute() or ".." in name.parts:
                    raise _escapes(label, member.name)
                if total > limit:
                    raise UnreadableError(
                        f"{label} unpacks past its limit of {limit / (1 << 30):.3g} GiB. "
                        "If it is sound, unpack it yourself and give the folder."
                    )
                if len(members) > MAX_FILES:
                    raise UnreadableError(f"{label} holds over the limit of {MAX_FILES:,} files.")
            target.mkdir()
            for member in members:
                if not member.name.startswith("__MACOSX/") and (content := member.open()):
                    (target / member.name).parent.mkdir(parents=True, exist_ok=True)
                    with content, (target / member.name).open("wb") as file:
                        shutil.copyfileobj(content, file, 1 << 20)
    # zipfile raises RuntimeError for a password, and the last three mean clashing names.
    except (
        *DAMAGED,
        RuntimeError,
        FileExistsError,
        NotADirectoryError,
        IsADirectoryError,
    ) as error:
        raise UnreadableError(f"{label} is a damaged or truncated archive: {error}.") from error


def _members(path: Path, label: str, stack: ExitStack) -> Iterator[_Member]:
    if not tarfile.is_tarfile(path):
        zipped = stack.enter_context(zipfile.ZipFile(path))
        for entry in zipped.infolist():
            # Older Windows tools write backslashes.
            if not (name := entry.filename.replace("\\", "/")).endswith("/"):
                yield _Member(name, entry.file_size, partial(zipped.open, entry))
        return
    archive = stack.enter_context(tarfile.open(path))  # noqa: SIM115
    for info in archive:
        if info.isfile():
            yield _Member(info.name, info.size, partial(archive.extractfile, info))
        elif info.issym() or info.islnk():
            # A link becomes a copy of the member that it names, so none can lead outside.
            try:
                content = archive.extractfile(info)
            except KeyError:
                raise _escapes(label, f"the link {info.name} -> {info.linkname}") from None
            if content:
                size = content.raw.size  # type: ignore[attr-defined]
                yield _Member(info.name, size, partial(archive.extractfile, info))


def _escapes(label: str, what: str) -> UnreadableError:
    return UnreadableError(f"{label} is unsafe to unpack: {what} escapes the archive's folder.")
