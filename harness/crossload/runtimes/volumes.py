"""A worker's folders as named volumes, for a daemon that cannot see this machine's files.

The worker has two of them read-only, so the daemon fills them through a second container, the
sidecar. It runs no step.
"""

import shutil
import tarfile
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from docker.models.containers import Container

from crossload.runtimes.attached import ContainerProcess, api_of, translate_errors
from crossload.runtimes.base import Mounts
from crossload.runtimes.confinement import Confinement
from crossload.util.errors import EnvError

_ROOT = Path("/folders")
# Where the sidecar has them.
SIDECAR_MOUNTS = Mounts(_ROOT / "worker", _ROOT / "in", _ROOT / "out", _ROOT / "tmp")
SIDECAR_COMMAND = [
    f"{SIDECAR_MOUNTS.worker}/crossload_worker/server/volume_cleaner.py",
    *map(str, SIDECAR_MOUNTS.of_a_step),
]
_FIRST_FILLING_SECONDS = 60


class VolumeSidecar(ContainerProcess):
    def __init__(
        self, container: Container, cleanup: ExitStack, mounts: Mounts, owner: Confinement
    ) -> None:
        self._api = api_of(container)
        self._id = str(container.id)
        self._mounts = mounts
        self._owner = owner
        self._put(zip(mounts.every, SIDECAR_MOUNTS.every, strict=True), _FIRST_FILLING_SECONDS)
        super().__init__(container, cleanup)

    def deliver(self, timeout: float) -> None:
        try:
            self.send(b"\n")
            self.receive(timeout)
        except OSError as error:
            why = "it hung" if isinstance(error, TimeoutError) else error
            raise EnvError(f"its volumes could not be emptied: {why}") from error
        with translate_errors("Docker could not take the step's files"):
            self._put(zip(self._mounts.of_a_step, SIDECAR_MOUNTS.of_a_step, strict=True), timeout)

    def collect(self, timeout: float) -> None:
        outbox = self._mounts.outbox
        with tempfile.TemporaryFile(dir=outbox.parent) as file:
            with translate_errors("Docker could not give the step's files"):
                theirs = f"{SIDECAR_MOUNTS.outbox}/."
                file.writelines(self._api.get_files(self._id, theirs, timeout))
            file.seek(0)
            try:
                with tarfile.open(fileobj=file) as archive:
                    for member in archive:
                        _extract(archive, member, outbox / member.name)
            except tarfile.TarError as error:
                raise EnvError(f"the step's files did not arrive whole: {error}") from error

    def _put(self, places: Iterable[tuple[Path, Path]], timeout: float) -> None:
        with tempfile.TemporaryFile(dir=self._mounts.inbox.parent) as file:
            with tarfile.open(fileobj=file, mode="w") as archive:
                for ours, theirs in places:
                    archive.add(ours, theirs.name, filter=self._owned)
            file.seek(0)
            self._api.put_files(self._id, str(_ROOT), file, timeout)

    def _owned(self, member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid, member.gid = self._owner.uid, self._owner.gid
        member.uname = member.gname = ""
        return member


class VolumeProcess(ContainerProcess):
    def __init__(self, container: Container, cleanup: ExitStack, sidecar: VolumeSidecar) -> None:
        super().__init__(container, cleanup)
        self._sidecar = sidecar

    def deliver(self, timeout: float) -> None:
        self._sidecar.deliver(timeout)

    def collect(self, timeout: float) -> None:
        self._sidecar.collect(timeout)


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo, target: Path) -> None:
    if member.isdir():
        target.mkdir(exist_ok=True)
    elif (member.isfile() or member.islnk()) and (content := archive.extractfile(member)):
        with target.open("xb") as file:
            shutil.copyfileobj(content, file)
    else:  # The store refuses this as it would the link or the special file itself.
        target.symlink_to("nowhere")
