"""A worker's folders as named volumes, for a daemon that cannot see this machine's files.

The worker has two of them read-only, so the daemon fills them through a second container, the
sidecar. It runs no step.
"""

import os
import shutil
import tarfile
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from docker.models.containers import Container

from crossload.runtimes.attached import ContainerProcess, translate_errors
from crossload.runtimes.base import Mounts
from crossload.util.errors import EnvError

_ROOT = Path("/folders")
# Where the sidecar has them.
SIDECAR_MOUNTS = Mounts(_ROOT / "worker", _ROOT / "in", _ROOT / "out", _ROOT / "tmp")
SIDECAR_COMMAND = [
    f"{SIDECAR_MOUNTS.worker}/crossload_worker/server/volume_cleaner.py",
    *map(str, SIDECAR_MOUNTS.of_a_step),
]
_EMPTYING_SECONDS = 600


class VolumeSidecar(ContainerProcess):
    def __init__(self, container: Container, cleanup: ExitStack, mounts: Mounts) -> None:
        self._container = container
        self._mounts = mounts
        self._put(zip(mounts.every, SIDECAR_MOUNTS.every, strict=True))
        super().__init__(container, cleanup)

    def deliver(self) -> None:
        try:
            self.send(b"\n")
            self.receive(_EMPTYING_SECONDS)
        except OSError as error:
            raise EnvError(f"its volumes could not be emptied: {error}") from error
        with translate_errors("Docker could not take the step's files"):
            self._put(zip(self._mounts.of_a_step, SIDECAR_MOUNTS.of_a_step, strict=True))

    def collect(self) -> None:
        outbox = self._mounts.outbox
        with tempfile.TemporaryFile(dir=outbox.parent) as file:
            with translate_errors("Docker could not give the step's files"):
                file.writelines(self._container.get_archive(f"{SIDECAR_MOUNTS.outbox}/.")[0])
            file.seek(0)
            try:
                with tarfile.open(fileobj=file) as archive:
                    for member in archive:
                        _extract(archive, member, outbox / member.name)
            except tarfile.TarError as error:
                raise EnvError(f"the step's files did not arrive whole: {error}") from error

    def _put(self, places: Iterable[tuple[Path, Path]]) -> None:
        with tempfile.TemporaryFile(dir=self._mounts.inbox.parent) as file:
            with tarfile.open(fileobj=file, mode="w") as archive:
                for ours, theirs in places:
                    archive.add(ours, theirs.name, filter=_ours)
            file.seek(0)
            self._container.put_archive(str(_ROOT), file)


class VolumeProcess(ContainerProcess):
    def __init__(self, container: Container, cleanup: ExitStack, sidecar: VolumeSidecar) -> None:
        super().__init__(container, cleanup)
        self._sidecar = sidecar

    def deliver(self) -> None:
        self._sidecar.deliver()

    def collect(self) -> None:
        self._sidecar.collect()


def _ours(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid = os.getuid(), os.getgid()
    return member


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo, target: Path) -> None:
    if member.isdir():
        target.mkdir(exist_ok=True)
    elif (member.isfile() or member.islnk()) and (content := archive.extractfile(member)):
        with target.open("xb") as file:
            shutil.copyfileobj(content, file)
    else:  # The store refuses this as it would the link or the special file itself.
        target.symlink_to("nowhere")
