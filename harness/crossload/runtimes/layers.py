"""Makes an image of another one and a folder."""

import json
import tarfile
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

import docker

from crossload.util.errors import EnvError
from crossload.util.folders import remove
from crossload.util.hashing import hash_file

PREFIX = "/opt/env"


def add_layer(client: docker.DockerClient, parent: str, folder: Path, name: str) -> None:
    """The folder becomes PREFIX in the image, and is removed."""
    # One tar file goes through the daemon far faster than the files in it would.
    layer = folder.with_suffix(".tar")
    with tarfile.TarFile(layer, "w", format=tarfile.GNU_FORMAT, copybufsize=1 << 20) as archive:
        # Left to rootless Docker, the folder above is one that nobody can enter.
        above = PurePosixPath(PREFIX).parent.name
        archive.add(folder, above, recursive=False, filter=_for_any_user)
        archive.add(folder, PREFIX.lstrip("/"), filter=_for_any_user)
    remove(folder)
    events = (_load if _takes_one_layer(client) else _build)(client, parent, layer, name)
    # The daemon has it now, and is about to make copies of its own.
    layer.unlink()
    follow(events, f"build {name}")
    # The events also end when the connection does.
    client.images.get(name)


def follow(events: Iterable[Mapping[str, str]], doing: str) -> None:
    if errors := [event["error"] for event in events if "error" in event]:
        raise EnvError(f"Docker could not {doing}: {errors[-1]}")


def _takes_one_layer(client: docker.DockerClient) -> bool:
    """Docker's own store loads an image without the layers that it has. containerd's does not."""
    found = client.info()
    is_containerds = "driver-type" in dict(found.get("DriverStatus") or [])
    return found["Driver"] in ("overlay2", "fuse-overlayfs") and not is_containerds


def _build(
    client: docker.DockerClient, parent: str, layer: Path, name: str
) -> Iterable[Mapping[str, str]]:
    return client.api.build(
        fileobj=_stream_tar({"Dockerfile": _dockerfile(), "layer.tar": layer}),  # type: ignore[arg-type]
        custom_context=True,
        tag=name,
        buildargs={"PARENT": parent},
        network_mode="none",
        use_config_proxy=False,
        forcerm=True,
        decode=True,
    )


def _load(
    client: docker.DockerClient, parent: str, layer: Path, name: str
) -> Iterable[Mapping[str, str]]:
    """The image that the Dockerfile would give, with the layer unpacked once, not three times."""
    below = client.images.get(parent).attrs
    now = datetime.now(UTC).isoformat()
    layers = [*below["RootFS"]["Layers"], f"sha256:{hash_file(layer)}"]
    config = {
        "architecture": below["Architecture"],
        "os": below["Os"],
        "created": now,
        "config": below["Config"],
        "rootfs": {"type": "layers", "diff_ids": layers},
        "history": [{"created": now} for _ in layers],
    }
    files = [*["absent"] * (len(layers) - 1), "layer.tar"]
    manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": files}]
    members = {"layer.tar": layer}
    for member, content in (("config.json", config), ("manifest.json", manifest)):
        members[member] = layer.with_name(member)
        members[member].write_text(json.dumps(content))
    return client.api.load_image(_stream_tar(members), quiet=True)  # type: ignore[no-any-return,no-untyped-call]


def _for_any_user(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    member.mode = 0o755 if member.isdir() or member.mode & 0o100 else 0o644
    return member


def _stream_tar(files: Mapping[str, Path]) -> Iterator[bytes]:
    """A tar file of these, since a layer can be gigabytes."""
    for name, path in files.items():
        header = tarfile.TarInfo(name)
        header.size = path.stat().st_size
        yield header.tobuf()
        with path.open("rb") as file:
            while chunk := file.read(1 << 20):
                yield chunk
        if padding := -header.size % tarfile.BLOCKSIZE:
            yield bytes(padding)
    yield bytes(2 * tarfile.BLOCKSIZE)


def _dockerfile() -> Path:
    # A wheel carries the file beside this module; a checkout has it in images/.
    here = Path(__file__).parent
    carried = here / "Dockerfile"
    return carried if carried.exists() else here.parents[2] / "images" / "Dockerfile"
