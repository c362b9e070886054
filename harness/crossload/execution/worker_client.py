"""The host's end of a worker: starts it, checks it against its lock, and asks it for steps."""

import json
import os
import platform
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement

from crossload.catalogue.frameworks import MODULES, framework, list_preloaded
from crossload.catalogue.registry import plugins
from crossload.core.matrix import Environment
from crossload.environments.install import LockedEnvironment
from crossload.environments.requirements import pin
from crossload.environments.versions import discrepancies
from crossload.execution.worker_source import PACKAGE, worker_files
from crossload.runtimes.base import Access, Mounts, Process, Runtime
from crossload.runtimes.cuda_paths import kernel_cache
from crossload.util.errors import EnvError
from crossload.util.folders import empty
from crossload.util.verbose import log

_IMPORT_SECONDS = 600
# How long past a step's timeout its worker may take to say so.
_GRACE_SECONDS = 30
_MAX_REPLY = 8 << 20
_NO_REPLY = (
    OSError,
    EOFError,
    ValueError,
    KeyError,
    TypeError,
    AttributeError,
    OverflowError,
    RecursionError,
)
_THREADS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
# Some machines set these because old OpenBLAS builds misjudge their processor.
_FROM_HOST = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
# macOS aborts a forked child that first uses an Objective-C class, or asks the system for proxies.
_FORK_ON_MACOS = {"OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES", "no_proxy": "*"}
# cuBLAS and cuDNN obey this whatever a framework asks. A step with `tf32` unsets it.
_ON_GPU = {"NVIDIA_TF32_OVERRIDE": "0"}


def host_variables() -> dict[str, str]:
    return {name: os.environ[name] for name in _FROM_HOST if name in os.environ}


def own_variables(environment: Environment) -> dict[str, str]:
    """Give all that a worker's environment holds, but for its paths and what plugins add."""
    return {
        # Parallelism is more workers, and a fixed count keeps sums in one order.
        **dict.fromkeys(_THREADS, environment.variables.get("OMP_NUM_THREADS", "1")),
        **host_variables(),
        **(_ON_GPU if environment.needs_gpu else {"CUDA_VISIBLE_DEVICES": "-1"}),
        "LC_ALL": "C.UTF-8",
        "PYTHONHASHSEED": "0",
        "TZ": "UTC",
        "USER": "crossload",
        **environment.variables,
    }


def all_variables(environment: Environment) -> dict[str, str]:
    own = own_variables(environment)
    added: dict[str, str] = {}
    if platform.system() == "Darwin":
        added |= _FORK_ON_MACOS | {"VECLIB_MAXIMUM_THREADS": own["OMP_NUM_THREADS"]}
    for plugin in plugins().values():
        added |= dict.fromkeys(plugin.thread_variables, own["OMP_NUM_THREADS"])
        added |= plugin.variables
        if environment.needs_gpu:
            added |= plugin.gpu_variables
    return added | own


def list_imports(locked: LockedEnvironment) -> dict[str, list[str]]:
    """Give what a worker imports before it forks."""
    environment = locked.environment
    asked = [*environment.declared, *(pin(Requirement(r))[0] for r in environment.companions)]
    frameworks = [name for name in asked if name in locked.lock.versions]
    return {
        "preload": [*(module for name in frameworks for module in MODULES.get(name, ())), "numpy"],
        "submodules": [module for name in frameworks for module in framework(name).submodules],
        "suites": list(environment.suites),
    }


@dataclass(frozen=True)
class ExitInfo:
    """How a step's process ended."""

    # Its exit status, or minus its signal. None if it overran or took the worker with it.
    status: int | None
    log: str
    timed_out: bool = False
    out_of_memory: bool = False


def parse_exit_info(reply: Any) -> ExitInfo:
    status = None if reply["status"] is None else int(reply["status"])
    return ExitInfo(status, str(reply["log"]), status is None, bool(reply["out_of_memory"]))


class Worker:
    """A Python process in an environment, with the four folders that it shares with the host.

    It imports its frameworks once, and forks for each step, one at a time. The host fills its
    inbox, sends a line of JSON, waits for the reply, and takes the results from its outbox.
    """

    def __init__(
        self, runtime: Runtime, locked: LockedEnvironment, folder: Path, access: Access
    ) -> None:
        self.locked = locked
        self.access = access
        self.folder = folder
        self.mounts = Mounts(folder / "worker", folder / "in", folder / "out", folder / "tmp")
        self.view = runtime.view(self.mounts)
        # What it reported: Python's version and every package's.
        self.inventory: Mapping[str, Any] = {}
        # Where it imports from, and its Python's own file.
        self.paths: list[str] = []
        self._runtime = runtime
        self._process: Process | None = None
        self._unread = b""

    @property
    def alive(self) -> bool:
        return self._process is not None

    @property
    def is_users_own(self) -> bool:
        """An interpreter on this machine, which can load libraries from anywhere on it."""
        return self.locked.environment.exists and not self.locked.environment.image

    @property
    def is_contained(self) -> bool:
        """It sees no file of the machine but those that it is given."""
        return self._runtime.name == "docker"

    def serves(self, environment: Environment, access: Access) -> bool:
        return self.alive and (self.locked.environment, self.access) == (environment, access)

    def start(self) -> None:
        for path in self.mounts.every:
            path.mkdir(parents=True)
        for name, content in worker_files(plugins().values()).items():
            (self.mounts.worker / name).parent.mkdir(parents=True, exist_ok=True)
            (self.mounts.worker / name).write_bytes(content)
        environment = self.locked.environment
        libraries = list_preloaded(environment.conda, self.locked.lock.platform)
        is_in_cache = not (self.is_contained or environment.exists)
        place = {"contained": self.is_contained, "shares_files": is_in_cache}
        settings = json.dumps({**list_imports(self.locked), "libraries": libraries, **place})
        temporary = str(self.view.temporary)
        paths = {"HOME": temporary, "TMPDIR": temporary, "PYTHONPATH": str(self.view.worker)}
        if environment.exists and "PYTHONPATH" in environment.variables:
            paths["PYTHONPATH"] += ":" + environment.variables["PYTHONPATH"]
        arguments = ["-u", "-m", PACKAGE, settings]
        log.debug("starting a worker in %s: %s", self._runtime.location(self.locked), settings)
        access = self.access
        if access.gpu:
            access = replace(access, kernels=kernel_cache(self._runtime.name, self.locked.lock))
        self._process = self._runtime.start(
            self.locked, self.mounts, arguments, all_variables(environment) | paths, access
        )
        try:
            self._greet(self._reply(_IMPORT_SECONDS))
        except EnvError:
            self.stop()
            raise
        except _NO_REPLY as error:
            why = "it hung" if isinstance(error, TimeoutError) else "it died"
            raise EnvError(f"the worker did not start: {why}.\n{self.stop()}".strip()) from error

    def run(self, request: Mapping[str, object], timeout: float) -> ExitInfo:
        """Run one step. When this returns, none of the step's processes is left."""
        process = self._process
        assert process
        limit = timeout + _GRACE_SECONDS
        try:
            process.deliver(limit)
            try:
                process.send(json.dumps(request).encode() + b"\n")
                exit_info = parse_exit_info(self._reply(limit))
            except ConnectionError as error:
                raise EnvError(f"its worker was lost: {error}") from error
            except _NO_REPLY as error:
                process.collect(limit)
                return ExitInfo(None, self.stop(), timed_out=isinstance(error, TimeoutError))
            process.collect(limit)
        except EnvError:
            self.stop()
            raise
        return exit_info

    def clear(self) -> None:
        for path in self.mounts.of_a_step:
            empty(path)

    def stop(self) -> str:
        """End it, and give the end of what it printed."""
        process = self._process
        self._process = None
        return process.stop() if process else ""

    def _greet(self, hello: Mapping[str, Any]) -> None:
        if "error" in hello:
            raise EnvError(
                f"the framework does not import: {hello['error']}\n{hello['log']}".strip()
            )
        python = hello["python"]
        packages = hello["packages"]
        modules = hello["modules"]
        texts = (python, *packages.values(), *modules.values(), *hello["paths"])
        if not all(isinstance(text, str) for text in texts):
            raise TypeError
        wrong = discrepancies(self.locked.lock, python, packages, modules)
        if wrong and not self.locked.environment.exists:
            raise EnvError(
                f"the environment is not what its lock says: {'; '.join(wrong)}.\n"
                f"Remove {self._runtime.location(self.locked)}, and it will be built again."
            )
        self.inventory = {"python": python, "packages": packages}
        self.paths = [path for path in hello["paths"] if path != str(self.view.worker)]

    def _reply(self, timeout: float) -> Any:
        deadline = time.monotonic() + timeout
        while b"\n" not in self._unread:
            process = self._process
            data = process.receive(max(0, deadline - time.monotonic())) if process else b""
            if not data or len(self._unread) > _MAX_REPLY:
                raise EOFError
            self._unread += data
        line, _, self._unread = self._unread.partition(b"\n")
        return json.loads(line)
