"""Workers as containers that are cut off from the host."""

import os
import select
import socket
import struct
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, cast

import docker
from docker.errors import DockerException
from docker.models.containers import Container
from docker.types import DeviceRequest, LogConfig, Mount
from docker.utils.socket import STDOUT, SocketError, read_exactly
from requests import RequestException

from crossload.errors import EnvError
from crossload.matrix import Environment
from crossload.runtimes.base import Access, Mounts

LABEL = "crossload.worker"
INSIDE = Mounts(Path("/worker"), Path("/in"), Path("/out"), Path("/tmp"))
_MAX_PROCESSES = 4096
# Long enough for the daemon to unpack a layer of several gigabytes.
_API_TIMEOUT = 1800
_TROUBLE = (DockerException, RequestException)
# What is this old and still unused was left by a run that was killed.
_ABANDONED_SECONDS = 120


@contextmanager
def asking(doing: str) -> Iterator[None]:
    try:
        yield
    except _TROUBLE as error:
        said = str(getattr(error, "explanation", None) or error)
        if "could not select device driver" in said:
            said += ". It needs a GPU, and the NVIDIA Container Toolkit."
        raise EnvError(f"{doing}: {said}") from error


class Daemon:
    def __init__(self) -> None:
        with asking("the daemon does not answer"):
            self.client = docker.from_env(timeout=20, max_pool_size=64)
            self._memory = int(self.client.info()["MemTotal"])
            self.client.api.timeout = _API_TIMEOUT
            self._remove_abandoned()

    def run(
        self,
        image: str,
        command: Sequence[str],
        variables: Mapping[str, str],
        environment: Environment,
        mounts: Mounts,
        access: Access,
    ) -> "ContainerProcess":
        memory, gpu = environment.memory or self._memory * 3 // 4, access.gpu
        devices = [DeviceRequest(device_ids=[gpu.id], capabilities=[["gpu"]])] if gpu else []
        with asking("Docker could not start a container"), ExitStack() as cleanup:
            container = self.client.containers.create(
                image,
                list(command[1:]),
                entrypoint=[command[0]],
                environment=dict(variables),
                use_config_proxy=False,
                working_dir=str(INSIDE.temporary),
                labels={LABEL: environment.name},
                healthcheck={"test": ["NONE"]},
                mounts=[
                    Mount(str(INSIDE.worker), str(mounts.worker), "bind", read_only=True),
                    Mount(str(INSIDE.inbox), str(mounts.inbox), "bind", read_only=True),
                    Mount(str(INSIDE.outbox), str(mounts.outbox), "bind"),
                    Mount(str(INSIDE.temporary), str(mounts.temporary), "bind"),
                ],
                user=f"{os.getuid()}:{os.getgid()}",
                network_mode=self._own_network(cleanup) if access.network else "none",
                device_requests=devices,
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
            cleanup.callback(_remove, container)
            return ContainerProcess(container, cleanup)

    def _own_network(self, cleanup: ExitStack) -> str:
        network = self.client.networks.create(
            f"crossload-{uuid.uuid4().hex[:12]}",
            driver="bridge",
            internal=True,
            # Otherwise the host has an address on it, and its services can be reached.
            options={"com.docker.network.bridge.inhibit_ipv4": "true"},
            labels={LABEL: ""},
        )

        def remove() -> None:
            with suppress(*_TROUBLE):
                network.remove()

        cleanup.callback(remove)
        return str(network.name)

    def _remove_abandoned(self) -> None:
        """A killed run leaves its networks behind, and a container that it had not yet started."""
        unstarted = {"label": LABEL, "status": "created"}
        for found in self.client.api.containers(all=True, filters=unstarted):
            if found["Created"] < time.time() - _ABANDONED_SECONDS:
                with suppress(*_TROUBLE):
                    self.client.api.remove_container(found["Id"], v=True)
        with suppress(*_TROUBLE):
            self.client.networks.prune({"label": LABEL, "until": f"{_ABANDONED_SECONDS}s"})


class ContainerProcess:
    def __init__(self, container: Container, cleanup: ExitStack) -> None:
        self._errors = b""
        streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
        self._stream = cast(Any, container.attach_socket(params=streams))
        # The SDK gives a socket over TLS, and otherwise a file that wraps one.
        self._socket: socket.socket = getattr(self._stream, "_sock", self._stream)
        container.start()
        self._cleanup = cleanup.pop_all()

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
        self._cleanup.close()
        # The SDK keeps the HTTP response that owns the stream here. Closed after its stream, that
        # prints a traceback on newer Pythons.
        getattr(self._stream, "_response", self._stream).close()
        self._socket.close()
        return self._errors.decode(errors="replace")


def _remove(container: Container) -> None:
    with suppress(*_TROUBLE):
        container.remove(force=True, v=True)
    # That is refused while the daemon is already removing it.
    with suppress(*_TROUBLE):
        container.wait(condition="removed", timeout=30)
