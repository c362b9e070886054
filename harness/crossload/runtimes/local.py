"""Environments as folders in the cache. This needs no daemon and no root, and is no sandbox."""

import os
import platform
import select
import shlex
import shutil
import subprocess
import tempfile
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from crossload.environments.install import LockedEnvironment
from crossload.runtimes import prefixes
from crossload.runtimes.base import Access, Mounts, SharesFolders
from crossload.runtimes.cuda_paths import with_cuda, with_kernel_cache
from crossload.util.errors import EnvError
from crossload.util.folders import cache_folder


class LocalRuntime:
    name = "local"

    def identity(self) -> str:
        return " ".join(["local", platform.system(), *platform.libc_ver(), platform.mac_ver()[0]])

    def location(self, locked: LockedEnvironment) -> str:
        prefix = prefixes.prefix_of(locked)
        base = (prefix / "bin" / "python").resolve().parents[1]
        if base == prefix.resolve():
            return f"the folder {prefix}"
        return f"the folder {prefix} and its Python in {base}"

    def is_built(self, locked: LockedEnvironment) -> bool:
        return prefixes.is_installed(locked)

    def build(self, locked: LockedEnvironment) -> None:
        prefixes.install(locked)

    def remove(self, locked: LockedEnvironment) -> None:
        prefixes.uninstall(locked)

    def view(self, mounts: Mounts) -> Mounts:
        """Through a link, if the path has a space or the like. Inductor does not quote its own."""
        folder = mounts.temporary.parent
        links = cache_folder() / "links"
        if shlex.quote(str(folder)) == str(folder):
            return mounts
        links.mkdir(parents=True, exist_ok=True)
        for link in links.iterdir():
            if not link.exists():
                link.unlink(missing_ok=True)
        folder.mkdir(parents=True, exist_ok=True)
        (link := links / uuid.uuid4().hex[:12]).symlink_to(folder)
        return replace(
            mounts, outbox=link / mounts.outbox.name, temporary=link / mounts.temporary.name
        )

    def start(
        self,
        locked: LockedEnvironment,
        mounts: Mounts,
        arguments: Sequence[str],
        variables: Mapping[str, str],
        access: Access,
    ) -> "LocalProcess":
        prefix = prefixes.prefix_of(locked)
        variables = {"PATH": f"{prefix}/bin:/usr/bin:/bin", **variables}
        if access.gpu:
            # Some hosts keep the driver's own libraries outside the usual places.
            driver = os.environ.get("LD_LIBRARY_PATH", "")
            variables = with_cuda(variables, str(prefix), locked.lock, driver)
        try:
            command = [f"{prefix}/bin/python", "-s", *arguments]
            return LocalProcess(command, variables, mounts, access)
        except OSError as error:
            raise EnvError(
                f"its Python does not start: {error.strerror}.\n"
                f"Remove {self.location(locked)}, and it will be built again."
            ) from error


class LocalProcess(SharesFolders):
    def __init__(
        self, command: Sequence[str], variables: Mapping[str, str], mounts: Mounts, access: Access
    ) -> None:
        if access.gpu:
            variables = {**variables, "CUDA_VISIBLE_DEVICES": access.gpu.id}
        if access.kernels:
            variables = with_kernel_cache(variables, access.kernels)
        if access.network:
            command = _in_own_network(command)
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env=variables,
            cwd=mounts.temporary,
            # Ctrl-C must reach the host alone, or it would be recorded as the step's crash.
            start_new_session=True,
        )
        assert self._process.stdin
        assert self._process.stdout
        self._stdin, self._stdout = self._process.stdin, self._process.stdout

    def send(self, data: bytes) -> None:
        self._stdin.write(data)
        self._stdin.flush()

    def receive(self, timeout: float) -> bytes:
        if not select.select([self._stdout], [], [], timeout)[0]:
            raise TimeoutError
        return os.read(self._stdout.fileno(), 1 << 16)

    def stop(self) -> str:
        # The end of its input is the worker's signal to kill its descendants and exit.
        with suppress(OSError):
            self._stdin.close()
        try:
            self._process.wait(10)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._stdout.close()
        with self._errors as errors:
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - 8192))
            return errors.read().decode(errors="replace")


def try_own_network() -> None:
    """Raises EnvError where this user cannot give a worker a network of its own."""
    command = _in_own_network(["/bin/sh", "-c", ":"])
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=60)
    except subprocess.TimeoutExpired as error:
        raise EnvError("`unshare` did not end within a minute") from error
    if done.returncode:
        said = " ".join(done.stderr.split()) or f"status {done.returncode}"
        raise EnvError(f"one could not be made ({said})")


def _in_own_network(command: Sequence[str]) -> list[str]:
    """In a namespace, which an ordinary user can make on most Linux hosts."""
    path = f"{os.environ.get('PATH', '')}:/usr/sbin:/sbin"
    unshare, ip = (shutil.which(name, path=path) for name in ("unshare", "ip"))
    if not unshare or not ip:
        raise EnvError(
            "a network of its own needs `unshare` and `ip`, from util-linux and iproute2. "
            "Install them, or run in Docker."
        )
    # The address is from the range that is kept for documentation.
    script = (
        'set -e; "$0" link set lo up; "$0" link add own type veth peer name peer; '
        '"$0" address add 192.0.2.1/32 dev own; "$0" link set own up; exec "$@"'
    )
    return [unshare, "--user", "--map-root-user", "--net", "/bin/sh", "-c", script, ip, *command]
