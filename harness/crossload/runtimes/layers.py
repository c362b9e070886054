"""Makes an image of another one, a folder, and a list of what to remove."""

import hashlib
import json
import os
import posixpath
import stat
import tarfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

import docker

from crossload.runtimes.contents import folders_of
from crossload.util.errors import EnvError

PREFIX = "/opt/env"
# The label of an image whose lower layers hold files that it does not show.
HIDES = "crossload.hides"
_TOP = PREFIX.lstrip("/")
_CHUNK = 1 << 20


def add_layer(
    client: docker.DockerClient,
    parent: str,
    folder: Path,
    name: str,
    paths: Collection[str],
    removals: Sequence[str] = (),
    sent: Callable[[], object] = lambda: None,
    hides: bool = False,
) -> None:
    """These paths in the folder go below PREFIX. It is not read once `sent` is called."""
    labels = {HIDES: "true"} if hides else {}
    if _takes_one_layer(client):
        whiteouts = ("{}/.wh.{}".format(*posixpath.split(path)).lstrip("/") for path in removals)
        layer = _Tar(folder, paths, dict.fromkeys(whiteouts, b""), sent)
        events = _load(client, parent, layer, name, labels)
    else:
        listed = {".removals": "\0".join(removals).encode()} if removals else {}
        layer = _Tar(folder, paths, listed, sent)
        events = _build(client, parent, layer, name, labels, "pruned" if removals else "added")
    follow(events, f"build {name}")
    # The events also end when the connection does.
    client.images.get(name)


def follow(events: Iterable[Mapping[str, str]], doing: str) -> None:
    if errors := [event["error"] for event in events if "error" in event]:
        raise EnvError(f"Docker could not {doing}: {errors[-1]}")


class _Tar:
    """A layer that any user can read. It can be gigabytes, so it is never a file on this disk."""

    def __init__(
        self,
        folder: Path,
        paths: Collection[str],
        literal: Mapping[str, bytes],
        sent: Callable[[], object],
    ) -> None:
        self._sent = sent
        # Left to rootless Docker, a folder that is not named is one that nobody can enter.
        folders = folders_of(f"{_TOP}/{path}" for path in ("", *paths, *literal))
        # Bytes, and the files to read with their sizes.
        self._parts: list[bytes | tuple[str, int]] = [
            _header(path, tarfile.DIRTYPE, mode=0o755) for path in sorted(folders)
        ]
        self._parts += [_member(f"{_TOP}/{path}", content) for path, content in literal.items()]
        self._first_names: dict[int, str] = {}
        for path in sorted(paths):
            if not path.endswith("/"):
                self._add(f"{folder}/{path}", f"{_TOP}/{path}")
        self._parts.append(bytes(2 * tarfile.BLOCKSIZE))
        self.size = sum(len(part) if isinstance(part, bytes) else part[1] for part in self._parts)

    def _add(self, source: str, name: str) -> None:
        found = os.lstat(source)
        # Bytecode holds its source's time.
        common = {"mode": 0o755 if found.st_mode & 0o100 else 0o644, "mtime": int(found.st_mtime)}
        if stat.S_ISLNK(found.st_mode):
            self._parts += [_header(name, tarfile.SYMTYPE, linkname=os.readlink(source), **common)]
        elif (first := self._first_names.setdefault(found.st_ino, name)) != name:
            self._parts += [_header(name, tarfile.LNKTYPE, linkname=first, **common)]
        else:
            size = found.st_size
            header = _header(name, tarfile.REGTYPE, size=size, **common)
            self._parts += [header, (source, size), _padding(size)]

    def __iter__(self) -> Iterator[bytes]:
        pending = bytearray()
        for piece in self._pieces():
            if not pending and len(piece) == _CHUNK:
                yield piece
                continue
            pending += piece
            if len(pending) >= _CHUNK:
                yield bytes(pending)
                pending.clear()
        self._sent()
        if pending:
            yield bytes(pending)

    def _pieces(self) -> Iterator[bytes]:
        for part in self._parts:
            if isinstance(part, bytes):
                yield part
                continue
            source, left = part
            with open(source, "rb", buffering=0) as file:
                while left:
                    if not (piece := file.read(min(left, _CHUNK))):
                        raise EnvError(f"{source} was changed while an image was made of it.")
                    left -= len(piece)
                    yield piece


def _takes_one_layer(client: docker.DockerClient) -> bool:
    """Docker's own store loads an image without the layers that it has. containerd's does not."""
    found = client.info()
    is_containerds = "driver-type" in dict(found.get("DriverStatus") or [])
    return found["Driver"] in ("overlay2", "fuse-overlayfs") and not is_containerds


def _build(
    client: docker.DockerClient,
    parent: str,
    layer: _Tar,
    name: str,
    labels: dict[str, str],
    stage: str,
) -> Iterable[Mapping[str, str]]:
    def context() -> Iterator[bytes]:
        yield _member("Dockerfile", _dockerfile().read_bytes())
        yield _header("layer.tar", size=layer.size)
        yield from layer
        yield bytes(2 * tarfile.BLOCKSIZE)

    return client.api.build(
        fileobj=context(),  # type: ignore[arg-type]
        custom_context=True,
        tag=name,
        target=stage,
        labels=labels,
        buildargs={"PARENT": parent},
        network_mode="none",
        use_config_proxy=False,
        forcerm=True,
        decode=True,
    )


def _load(
    client: docker.DockerClient, parent: str, layer: _Tar, name: str, labels: dict[str, str]
) -> Iterable[Mapping[str, str]]:
    """The image that the Dockerfile would give, with the layer unpacked once, not three times."""
    below = client.images.get(parent).attrs
    settings = dict(below["Config"] or {})
    settings["Labels"] = (settings.get("Labels") or {}) | labels

    def archive() -> Iterator[bytes]:
        digest = hashlib.sha256()
        yield _header("layer.tar", size=layer.size)
        for chunk in layer:
            digest.update(chunk)
            yield chunk
        now = datetime.now(UTC).isoformat()
        layers = [*below["RootFS"]["Layers"], f"sha256:{digest.hexdigest()}"]
        config = {
            "architecture": below["Architecture"],
            "os": below["Os"],
            "created": now,
            "config": settings,
            "rootfs": {"type": "layers", "diff_ids": layers},
            "history": [{"created": now} for _ in layers],
        }
        files = [*["absent"] * (len(layers) - 1), "layer.tar"]
        manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": files}]
        yield _member("config.json", json.dumps(config).encode())
        yield _member("manifest.json", json.dumps(manifest).encode())
        yield bytes(2 * tarfile.BLOCKSIZE)

    return client.api.load_image(archive(), quiet=True)  # type: ignore[no-any-return,no-untyped-call]


def _header(name: str, kind: bytes = tarfile.REGTYPE, **fields: object) -> bytes:
    header = tarfile.TarInfo(name)
    header.type = kind
    for field, value in fields.items():
        setattr(header, field, value)
    return header.tobuf(tarfile.GNU_FORMAT)


def _member(name: str, content: bytes) -> bytes:
    return _header(name, size=len(content)) + content + _padding(len(content))


def _padding(size: int) -> bytes:
    return bytes(-size % tarfile.BLOCKSIZE)


def _dockerfile() -> Path:
    # A wheel carries the file beside this module; a checkout has it in images/.
    here = Path(__file__).parent
    carried = here / "Dockerfile"
    return carried if carried.exists() else here.parents[2] / "images" / "Dockerfile"
