"""Environments as images: those that crossload builds, and those that exist already."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from crossload.environments.install import LockedEnvironment
from crossload.environments.lock import InspectedEnvironment
from crossload.runtimes.attached import translate_errors
from crossload.runtimes.base import Access, Mounts, Process
from crossload.runtimes.base_image import find_base, image_id
from crossload.runtimes.containers import INSIDE, Daemon
from crossload.runtimes.cuda_paths import with_cuda
from crossload.runtimes.image import (
    build_image,
    find_image,
    pull_image,
    push_image,
    remove_image,
)
from crossload.runtimes.layers import PREFIX
from crossload.runtimes.proof import prove_once
from crossload.util.errors import EnvError
from crossload.util.progress import Progress


class DockerRuntime:
    name = "docker"

    def __init__(self, say: Callable[[str], None], registry: str | None = None) -> None:
        self._say = say
        self._registry = registry
        self._daemon = Daemon()
        self._daemon.remove_abandoned()
        with translate_errors("no base image can be had"):
            self._base = find_base(self._daemon.client, say)

    def prove(self) -> None:
        """Raises EnvError if no step could run here."""
        prove_once(self._daemon, self._base)

    def identity(self) -> str:
        return f"docker {self._base}"

    def location(self, locked: LockedEnvironment) -> str:
        return f"the image {self._image(locked)}"

    def is_built(self, locked: LockedEnvironment) -> bool:
        return self._image(locked) is not None

    def build(self, locked: LockedEnvironment) -> None:
        client, name = self._daemon.client, locked.environment.lock_name
        try:
            with translate_errors(f"Docker could not pull from {self._registry}"):
                if self._registry and pull_image(client, locked, self._base, self._registry):
                    self._say(f"{name} was pulled from {self._registry}")
                    return
        except EnvError as error:
            self._say(f"{error}; building {name}")
        with translate_errors("Docker could not build the image"):
            build_image(client, locked, self._base)

    def push(self, locked: LockedEnvironment) -> None:
        with translate_errors(f"Docker could not push to {self._registry}"):
            push_image(self._daemon.client, locked, self._base, str(self._registry))

    def remove(self, locked: LockedEnvironment) -> None:
        with suppress(EnvError), translate_errors("Docker could not remove the image"):
            remove_image(self._daemon.client, locked, self._base)

    def view(self, mounts: Mounts) -> Mounts:
        return INSIDE

    def start(
        self,
        locked: LockedEnvironment,
        mounts: Mounts,
        arguments: Sequence[str],
        variables: Mapping[str, str],
        access: Access,
    ) -> Process:
        variables = {"PATH": f"{PREFIX}/bin:/usr/bin:/bin", **variables}
        if access.gpu:
            variables = with_cuda(variables, PREFIX, locked.lock)
        image = str(self._image(locked))
        command = [f"{PREFIX}/bin/python", "-s", *arguments]
        return self._daemon.run(image, command, variables, locked.environment, mounts, access)

    def _image(self, locked: LockedEnvironment) -> str | None:
        with translate_errors("Docker could not look for the image"):
            return find_image(self._daemon.client, locked, self._base)


class ImageRuntime:
    """Images that exist already, with their own Python, path and variables."""

    name = "docker"

    def __init__(self) -> None:
        self._daemon = Daemon()
        self._daemon.remove_abandoned()

    def find(self, name: str, progress: Progress) -> str:
        """The image's id. As with `docker run`, one that is not present is pulled."""
        with translate_errors(f"the image {name} is not present, and cannot be pulled"):
            if present := image_id(self._daemon.client, name):
                return present
            with progress.doing(f"pull {name}", slow=True):
                return str(self._daemon.client.images.pull(name).id)

    def identity(self) -> str:
        return "image"

    def location(self, locked: LockedEnvironment) -> str:
        return f"the image {locked.environment.image}"

    def is_built(self, locked: LockedEnvironment) -> bool:
        return True

    def build(self, locked: LockedEnvironment) -> None:
        raise EnvError(f"{self.location(locked)} is not crossload's to build.")

    def remove(self, locked: LockedEnvironment) -> None:
        raise EnvError(f"{self.location(locked)} is not crossload's to remove.")

    def view(self, mounts: Mounts) -> Mounts:
        return INSIDE

    def start(
        self,
        locked: LockedEnvironment,
        mounts: Mounts,
        arguments: Sequence[str],
        variables: Mapping[str, str],
        access: Access,
    ) -> Process:
        assert isinstance(locked.lock, InspectedEnvironment)
        image = locked.lock.location
        environment = locked.environment
        with translate_errors("Docker could not look at the image"):
            settings = self._daemon.client.images.get(image).attrs["Config"] or {}
        own = dict(entry.partition("=")[::2] for entry in settings.get("Env") or [])
        path = ":".join(filter(None, [variables["PYTHONPATH"], own.get("PYTHONPATH")]))
        command = [environment.interpreter or "python3", *arguments]
        return self._daemon.run(
            image, command, {**variables, "PYTHONPATH": path}, environment, mounts, access
        )
