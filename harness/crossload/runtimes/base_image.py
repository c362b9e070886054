"""Finds a base image: one that is present, one from a registry, or one made from apt's mirror."""

import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import docker
from docker.errors import DockerException, ImageNotFound

from crossload.util.credentials import redact
from crossload.util.errors import EnvError
from crossload.util.folders import cache_folder
from crossload.util.locking import file_lock, scratch

DEFAULT = "debian:12-slim"
HOME_MADE = "crossload/base:1"


def find_base(client: docker.DockerClient, say: Callable[[str], None]) -> str:
    """The base image's id."""
    chosen = os.environ.get("CROSSLOAD_BASE_IMAGE")
    with file_lock("base-image"):
        for name in [chosen] if chosen else [HOME_MADE, DEFAULT]:
            if present := image_id(client, name):
                return present
        try:
            return str(client.images.pull(chosen or DEFAULT).id)
        except DockerException as error:  # The registry's refusal, or a credential program's.
            why = getattr(error, "explanation", None) or error
            if chosen:
                raise EnvError(
                    f"CROSSLOAD_BASE_IMAGE is {chosen}, which is not present and cannot be "
                    f"pulled: {why}"
                ) from error
        if not all(map(shutil.which, ("apt-get", "dpkg-deb", "tar"))):
            raise EnvError(
                f"{DEFAULT} cannot be pulled, and this host has no apt to make a base image with. "
                f"The pull said: {why}\n"
                "Set CROSSLOAD_BASE_IMAGE to an image with glibc 2.28 or later."
            )
        say(f"{DEFAULT} cannot be pulled: making {HOME_MADE} from this host's apt mirror")
        with scratch(cache_folder() / "builds") as work:
            # Podman ignores a tag that is given apart from the name.
            client.api.import_image_from_file(str(_bootstrap(work)), HOME_MADE)
        return str(client.images.get(HOME_MADE).id)


def image_id(client: docker.DockerClient, name: str) -> str | None:
    try:
        return client.images.get(name).id
    except ImageNotFound:
        return None


def _bootstrap(work: Path) -> Path:
    """Unpack Debian's essential packages into a tar file.

    The host's apt brings its mirror, keys, proxy and credentials. Its state is redirected to
    `work`, so this needs no root and changes nothing on the host.
    """
    for folder in ("lists/partial", "archives/partial", "root"):
        (work / folder).mkdir(parents=True)
    (work / "status").touch()
    # Hooks would refresh the host's own caches.
    hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
    (work / "apt.conf").write_text("".join(f"#clear APT::Update::{hook};\n" for hook in hooks))
    settings = {
        "Dir::State::lists": work / "lists",
        "Dir::State::status": work / "status",
        "Dir::State::extended_states": work / "states",
        "Dir::Cache": work,
        "Dir::Cache::archives": work / "archives",
        "Debug::NoLocking": "true",
        "Acquire::Languages": "none",
    }
    apt = ["apt-get", "-q", "-c", str(work / "apt.conf")]
    apt += [f"-o={name}={value}" for name, value in settings.items()]
    # A third party's source may be out of reach. If Debian's own is, the next command says so.
    subprocess.run([*apt, "update"], capture_output=True, stdin=subprocess.DEVNULL)
    wanted = ["?essential", "libc6", "libstdc++6"]
    _run([*apt, "install", "--yes", "--download-only", "--no-install-recommends", *wanted])
    # base-files goes first, as it may make /bin and /lib links into /usr.
    packages = sorted((work / "archives").glob("*.deb"))
    for package in sorted(packages, key=lambda path: not path.name.startswith("base-files_")):
        files = _run(["dpkg-deb", "--fsys-tarfile", str(package)])
        unwanted = [f"--exclude=./usr/share/{name}/*" for name in ("info", "locale", "man")]
        _run(["tar", "-xp", "--keep-directory-symlink", *unwanted, "-C", f"{work}/root"], files)
    _run(["tar", "-cf", f"{work}/base.tar", "--owner=0", "--group=0", "-C", f"{work}/root", "."])
    return work / "base.tar"


def _run(command: list[str], given: bytes = b"") -> bytes:
    done = subprocess.run(command, input=given, capture_output=True)
    if done.returncode:
        said = redact(done.stderr.decode(errors="replace").strip())
        raise EnvError(
            f"{DEFAULT} cannot be pulled, and {command[0]} could not make a base image: {said}\n"
            "Set CROSSLOAD_BASE_IMAGE to an image with glibc 2.28 or later."
        )
    return done.stdout
