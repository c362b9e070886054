"""Workers as containers that are cut off from the host."""

import os
import platform
import re
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Literal

from docker.errors import APIError
from docker.models.containers import Container
from docker.types import DeviceRequest, LogConfig, Mount

from crossload.core.matrix import Environment
from crossload.runtimes.attached import (
    DOCKER_ERRORS,
    ContainerProcess,
    remove_container,
    translate_errors,
)
from crossload.runtimes.base import Access, Mounts
from crossload.runtimes.client import connect
from crossload.runtimes.confinement import confinement_for
from crossload.runtimes.cuda_paths import with_kernel_cache
from crossload.runtimes.volumes import SIDECAR_COMMAND, SIDECAR_MOUNTS, VolumeProcess, VolumeSidecar

LABEL = "crossload.worker"
INSIDE = Mounts(Path("/worker"), Path("/in"), Path("/out"), Path("/tmp"))
SHELL = "/bin/sh"
_KERNELS = Path("/kernels")
_MAX_PROCESSES = 4096
# What is this old and still unused was left by a run that was killed.
_ABANDONED_SECONDS = 600
# What Docker Engine, Docker Desktop and Podman say of a folder that they cannot see.
_UNSEEN = re.compile(r'bind source path does not exist|for type "bind"|[Mm]ounts denied|statfs ')
# Not its `ID`, which Podman makes up for each answer.
_IDENTIFYING = ("Name", "ServerVersion", "KernelVersion", "DockerRootDir", "SecurityOptions")


class Daemon:
    def __init__(self) -> None:
        with translate_errors("the daemon does not answer"):
            self.client = connect()
            self.info: Mapping[str, Any] = self.client.info()
        self._confinement = confinement_for(self.info)

    @property
    def fingerprint(self) -> list[object]:
        """Changes when what a container can do may have."""
        return [self.client.api.base_url, os.getuid(), *map(self.info.get, _IDENTIFYING)]

    def run(
        self,
        image: str,
        command: Sequence[str],
        variables: Mapping[str, str],
        environment: Environment,
        mounts: Mounts,
        access: Access,
    ) -> ContainerProcess:
        cleaner = [command[0], "-I", *SIDECAR_COMMAND]
        return self._run(image, command, cleaner, variables, environment.memory, mounts, access)

    def run_shell(self, image: str, script: str, mounts: Mounts) -> ContainerProcess:
        """As a worker is run, in an image with no Python. Its folders are filled only once."""
        return self._run(image, [SHELL, "-c", script], [SHELL], {}, None, mounts, Access())

    def _run(
        self,
        image: str,
        command: Sequence[str],
        sidecar_command: Sequence[str],
        variables: Mapping[str, str],
        memory_limit: int | None,
        mounts: Mounts,
        access: Access,
    ) -> ContainerProcess:
        memory = memory_limit or int(self.info["MemTotal"]) * 3 // 4
        gpu = access.gpu
        devices = [DeviceRequest(device_ids=[gpu.id], capabilities=[["gpu"]])] if gpu else []
        if access.kernels:
            variables = with_kernel_cache(variables, _KERNELS)
        with translate_errors("Docker could not start a container"), ExitStack() as cleanup:
            network = self._own_network(cleanup) if access.network else "none"

            def worker(kind: Literal["bind", "volume"], sources: Sequence[object]) -> Container:
                return self._create(
                    image,
                    command,
                    cleanup,
                    environment=dict(variables),
                    working_dir=str(INSIDE.temporary),
                    mounts=[
                        Mount(str(at), str(source), kind, at in (INSIDE.worker, INSIDE.inbox))
                        for at, source in zip(INSIDE.every, sources, strict=True)
                    ]
                    + _kernel_mounts(access, kind),
                    network_mode=network,
                    device_requests=devices,
                    read_only=True,
                    mem_limit=memory,
                    memswap_limit=memory,
                    shm_size=memory // 2,
                )

            try:
                # The folders' names are random, so a daemon that has them has these very ones.
                if self._confinement.can_share_folders:
                    return ContainerProcess(worker("bind", mounts.every), cleanup)
            except APIError as error:
                if not _UNSEEN.search(str(error)):
                    raise
            volumes = [self._volume(cleanup) for _ in mounts.every]
            sidecar = self._sidecar(image, sidecar_command, volumes, mounts)
            cleanup.callback(sidecar.stop)
            return VolumeProcess(worker("volume", volumes), cleanup, sidecar)

    def _sidecar(
        self, image: str, command: Sequence[str], volumes: Sequence[str], mounts: Mounts
    ) -> VolumeSidecar:
        places = [
            Mount(str(at), name) for at, name in zip(SIDECAR_MOUNTS.every, volumes, strict=True)
        ]
        with ExitStack() as cleanup:
            made = self._create(image, command, cleanup, mounts=places, network_mode="none")
            return VolumeSidecar(made, cleanup, mounts, self._confinement)

    def _create(
        self, image: str, command: Sequence[str], cleanup: ExitStack, **settings: Any
    ) -> Container:
        container = self.client.containers.create(
            image,
            list(command[1:]),
            entrypoint=[command[0]],
            use_config_proxy=False,
            labels={LABEL: _owner()},
            healthcheck={"test": ["NONE"]},
            user=f"{self._confinement.uid}:{self._confinement.gid}",
            cap_drop=["ALL"],
            security_opt=list(self._confinement.security_options),
            pids_limit=_MAX_PROCESSES,
            log_config=LogConfig(type="none"),
            # If the host is killed, the container's input ends, it exits, and this removes it.
            # The input ends only if `detach` is false.
            auto_remove=True,
            stdin_open=True,
            detach=False,
            **settings,
        )
        cleanup.callback(remove_container, container)
        return container

    def _volume(self, cleanup: ExitStack) -> str:
        volume = self.client.volumes.create(_new_name(), labels={LABEL: _owner()})
        cleanup.callback(_quietly, volume.remove)
        return str(volume.name)

    def _own_network(self, cleanup: ExitStack) -> str:
        network = self.client.networks.create(
            _new_name(),
            driver="bridge",
            internal=True,
            # Otherwise the host has an address on it, and its services can be reached.
            options={"com.docker.network.bridge.inhibit_ipv4": "true"},
            labels={LABEL: _owner()},
        )
        cleanup.callback(_quietly, network.remove)
        return str(network.name)

    @translate_errors("the daemon does not answer")
    def remove_abandoned(self) -> None:
        """A killed run leaves its networks and volumes, and a container that it had not started."""
        api = self.client.api
        ours = {"label": LABEL}
        for found in api.containers(all=True, filters=ours | {"status": "created"}):
            if _is_abandoned(found["Labels"][LABEL]):
                _quietly(api.remove_container, found["Id"], True)
        # The daemon refuses to remove one that is in use.
        made: list[Any] = self.client.volumes.list(filters=ours)
        for one in (*made, *self.client.networks.list(filters=ours)):
            if _is_abandoned(one.attrs["Labels"][LABEL]):
                _quietly(one.remove)


def _kernel_mounts(access: Access, kind: Literal["bind", "volume"]) -> list[Mount]:
    """Where the host's folders cannot be mounted, kernels last as long as the worker."""
    if not access.kernels:
        return []
    if kind == "bind":
        return [Mount(str(_KERNELS), str(access.kernels), kind)]
    return [Mount(str(_KERNELS), None, "tmpfs", tmpfs_mode=0o1777)]


def _owner() -> str:
    return f"{_machine()} {os.getpid()} {int(time.time())}"


def _is_abandoned(owner: str) -> bool:
    """Of a process on another machine, only its age can tell."""
    if not (made := re.fullmatch(r"(.*) (\d+) (\d+)", owner)):
        return True
    try:
        if made[1] == _machine():
            os.kill(int(made[2]), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return int(made[3]) < time.time() - _ABANDONED_SECONDS


def _machine() -> str:
    """Agents that are containers can share a host name, and each numbers its own processes."""
    namespace = Path("/proc/self/ns/pid")
    return f"{platform.node()} {namespace.stat().st_ino if namespace.exists() else ''}"


def _new_name() -> str:
    return f"crossload-{uuid.uuid4().hex[:12]}"


def _quietly(call: Callable[..., object], *arguments: object) -> None:
    with suppress(*DOCKER_ERRORS):
        call(*arguments)
