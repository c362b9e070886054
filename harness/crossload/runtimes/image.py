"""An environment's image: built from its lock in two layers, or taken from a registry."""

import re
from collections.abc import Iterator

import docker
from docker.errors import NotFound

from crossload.environments.install import (
    LockedEnvironment,
    compile_bytecode,
    install_conda,
    install_pypi,
)
from crossload.runtimes.base_image import image_id
from crossload.runtimes.layers import PREFIX, add_layer, follow
from crossload.util.folders import cache_folder, remove
from crossload.util.hashing import hash_value
from crossload.util.locking import file_lock, scratch


def find_image(client: docker.DockerClient, locked: LockedEnvironment, base: str) -> str | None:
    """An image of this lock, whatever the environment was called when it was built."""
    ending = _tag(locked, base)
    found = client.api.images(filters={"reference": f"crossload/env:*-{ending}"})
    tags = (tag for image in found for tag in image["RepoTags"] or [])
    return min((tag for tag in tags if tag.endswith(ending)), default=None)


def build_image(client: docker.DockerClient, locked: LockedEnvironment, base: str) -> None:
    name, shared = _name(locked, base), first_layer(locked, base)
    with file_lock(f"image-{_tag(locked, base)}"), scratch(cache_folder() / "builds") as work:
        if find_image(client, locked, base):
            return
        # The image is the cache. Keeping the downloads as well would double the disk.
        conda = work / "conda"
        pypi = work / "pypi"
        downloads = work / "downloads"
        python = conda / "bin" / "python"
        install_conda(locked, conda, downloads, PREFIX)
        pypi.mkdir()
        install_pypi(locked, python, pypi, downloads, PREFIX)
        remove(downloads)
        compile_bytecode(python, pypi, PREFIX)
        with file_lock(f"image-{hash_value(shared)}"):
            if not image_id(client, shared):
                compile_bytecode(python, conda, PREFIX)
                # It records each download's URL, which may hold a credential.
                remove(conda / "conda-meta")
                add_layer(client, base, conda, shared)
        add_layer(client, shared, pypi, name)


def remove_image(client: docker.DockerClient, locked: LockedEnvironment, base: str) -> None:
    if name := find_image(client, locked, base):
        client.api.remove_image(name)
    if image_id(client, shared := first_layer(locked, base)):
        last = client.images.get(shared).attrs["RootFS"]["Layers"][-1]
        if not any(
            last in i.attrs["RootFS"]["Layers"] for i in client.images.list("crossload/env:*")
        ):
            client.api.remove_image(shared)


def pull_image(
    client: docker.DockerClient, locked: LockedEnvironment, base: str, repository: str
) -> bool:
    """Whether the registry has an image of this lock."""
    tag = _published_tag(locked)
    try:
        follow(
            client.api.pull(repository, tag, stream=True, decode=True), f"pull from {repository}"
        )
    except NotFound:
        return False
    own, _, own_tag = _name(locked, base).partition(":")
    client.api.tag(f"{repository}:{tag}", own, own_tag)
    client.api.remove_image(f"{repository}:{tag}")
    return True


def push_image(
    client: docker.DockerClient, locked: LockedEnvironment, base: str, repository: str
) -> None:
    tag = _published_tag(locked)
    client.api.tag(str(find_image(client, locked, base)), repository, tag)
    try:
        follow(client.api.push(repository, tag, stream=True, decode=True), f"push to {repository}")
    finally:
        client.api.remove_image(f"{repository}:{tag}")


def own_images(client: docker.DockerClient) -> Iterator[tuple[str, int]]:
    """Each one's name and the size of its own layer, in the order that they can be removed."""
    for kind in ("env", "conda"):
        for image in client.api.images(filters={"reference": f"crossload/{kind}:*"}):
            size = client.api.history(image["Id"])[0]["Size"]  # type: ignore[no-untyped-call]
            # Podman gives each name a registry.
            own = rf"(docker\.io/|localhost/)?crossload/{kind}:(.+-)?[0-9a-f]{{16}}"
            yield from ((tag, size) for tag in image["RepoTags"] or [] if re.fullmatch(own, tag))


def _published_tag(locked: LockedEnvironment) -> str:
    return f"{locked.lock.platform}-{locked.lock.build_key[:32]}"


def _name(locked: LockedEnvironment, base: str) -> str:
    return f"crossload/env:{locked.environment.lock_name[:100]}-{_tag(locked, base)}"


def first_layer(locked: LockedEnvironment, base: str) -> str:
    return "crossload/conda:" + hash_value([base, locked.lock.conda_digest])[:16]


def _tag(locked: LockedEnvironment, base: str) -> str:
    return hash_value([base, locked.lock.build_key])[:16]
