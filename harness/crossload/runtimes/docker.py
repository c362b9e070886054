"""Environments as images, and workers as containers that are cut off from the host."""

import os
import select
import socket
import struct
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

import docker
from docker.errors import DockerException
from docker.models.containers import Container
from docker.types import LogConfig, Mount
from docker.utils.socket import STDOUT, SocketError, read_exactly
from requests import RequestException

from crossload.environments.install import Locked
from crossload.errors import EnvError
from crossload.runtimes.base import Mounts
from crossload.runtimes.base_image import find_base
from crossload.runtimes.image import PREFIX, build_image, find_image

LABEL = "crossload.worker"
_INSIDE = Mounts(Path("/worker"), Path("/in"), Path("/out"), Path("/tmp"))
_MAX_PROCESSES = 4096
# Long enough for the daemon to unpack a layer of several gigabytes.
_API_TIMEOUT = 1800
_TROUBLE = (DockerException, RequestException)


@contextmanager
def _daemon(doing: str) -> Iterator[None]:
    try:
        yield
    except _TROUBLE as error:
        raise EnvError(f"{doing}: {getattr(error, 'explanation', None) or error}") from error


class DockerRuntime:
    name = "docker"

    def __init__(self, say: Callable[[str], None]) -> None:
        with _daemon("the daemon does not answer"):
            self._client = docker.from_env(timeout=20, max_pool_size=64)
            self._memory = int(self._client.info()["MemTotal"])
            self._client.api.timeout = _API_TIMEOUT
            self._remove_unstarted()
        with _daemon("no base image can be had"):
            self._base = find_base(self._client, say)

    def identity(self) -> str:
        return f"docker {self._base}"

    def location(self, locked: Locked) -> str:
        return f"the image {self._image(locked)}"

    def is_built(self, locked: Locked) -> bool:
        return self._image(locked) is not None

    def build(self, locked: Locked) -> None:
        with _daemon("Docker could not build the image"):
            build_image(self._client, locked, self._base)

    def view(self, mounts: Mounts) -> Mounts:
        return _INSIDE

    def start(
        self, locked: Locked, mounts: Mounts, arguments: Sequence[str], variables: Mapping[str, str]
    ) -> "ContainerProcess":
        memory = locked.environment.memory or self._memory * 3 // 4
        with _daemon("Docker could not start a container"):
            container = self._client.containers.create(
                str(self._image(locked)),
                list(arguments),
                entrypoint=[f"{PREFIX}/bin/python"],
                environment={"PATH": f"{PREFIX}/bin:/usr/bin:/bin", **variables},
                use_config_proxy=False,
                working_dir=str(_INSIDE.temporary),
                labels={LABEL: locked.environment.name},
                mounts=[
                    Mount(str(_INSIDE.worker), str(mounts.worker), "bind", read_only=True),
                    Mount(str(_INSIDE.inbox), str(mounts.inbox), "bind", read_only=True),
                    Mount(str(_INSIDE.outbox), str(mounts.outbox), "bind"),
                    Mount(str(_INSIDE.temporary), str(mounts.temporary), "bind"),
                ],
                user=f"{os.getuid()}:{os.getgid()}",
                network_mode="none",
                read_only=True,
                cap_drop=["ALL"],
                security_opt=["no-new-privileges"],
                mem_limit=memory,
                memswap_limit=memory,
                pids_limit=_MAX_PROCESSES,
                shm_size=memory // 2,
                log_config=LogConfig(type="none"),
                # If the host is killed, the worker's input ends, it exits, and this removes it.
                # The input ends only if `detach` is false.
                auto_remove=True,
                stdin_open=True,
                detach=False,
            )
            try:
                return ContainerProcess(container)
            except BaseException:
                _remove(container)
                raise

    def _image(self, locked: Locked) -> str | None:
        with _daemon("Docker could not look for the image"):
            return find_image(self._client, locked, self._base)

    def _remove_unstarted(self) -> None:
        """A run that is killed between creating a container and starting it leaves it behind."""
        for found in self._client.api.containers(
            all=True, filters={"label": LABEL, "status": "created"}
        ):
            if found["Created"] < time.time() - 120:
                with suppress(*_TROUBLE):
                    self._client.api.remove_container(found["Id"])


class ContainerProcess:
    def __init__(self, container: Container) -> None:
        self._container = container
        self._errors = b""
        streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
        self._stream = cast(Any, container.attach_socket(params=streams))
        # The SDK gives a socket over TLS, and otherwise a file that wraps one.
        self._socket: socket.socket = getattr(self._stream, "_sock", self._stream)
        container.start()

    def send(self, data: bytes) -> None:
        self._socket.sendall(data)

    def receive(self, timeout: float) -> bytes:
        deadline = time.monotonic() + timeout
        while select.select([self._socket], [], [], max(0, deadline - time.monotonic()))[0]:
            try:
                stream, size = struct.unpack(">BxxxL", read_exactly(self._socket, 8))
                data: bytes = read_exactly(self._socket, size)
            except SocketError:
                return b""
            if stream == STDOUT:
                return data
            self._errors = (self._errors + data)[-8192:]
        raise TimeoutError

    def stop(self) -> str:
        _remove(self._container)
        # The SDK keeps the HTTP response that owns the stream here. Closed after its stream, that
        # prints a traceback on newer Pythons.
        getattr(self._stream, "_response", self._stream).close()
        self._socket.close()
        return self._errors.decode(errors="replace")


def _remove(container: Container) -> None:
    with suppress(*_TROUBLE):
        container.remove(force=True)
    # That is refused while the daemon is already removing it.
    with suppress(*_TROUBLE):
        container.wait(condition="removed", timeout=30)
