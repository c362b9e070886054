"""A container, through its standard streams, and Docker's errors as crossload's."""

import select
import socket
import struct
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, cast

from docker.errors import DockerException, StreamParseError
from docker.models.containers import Container
from docker.utils.socket import STDOUT, SocketError, read_exactly
from requests import RequestException
from urllib3.exceptions import HTTPError

from crossload.runtimes.base import SharesFolders
from crossload.util.errors import EnvError

# The last three come from a connection that is cut short.
DOCKER_ERRORS = (DockerException, RequestException, HTTPError, StreamParseError, ConnectionError)
# Without these, it was not the step that ended its worker.
_LAST_WORDS = b"The worker ended with status"


@contextmanager
def translate_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except DOCKER_ERRORS as error:
        said = str(getattr(error, "explanation", None) or error)
        if "could not select device driver" in said:
            said += ". It needs a GPU, and the NVIDIA Container Toolkit."
        raise EnvError(f"{doing}: {said}") from error


class ContainerProcess(SharesFolders):
    """It starts the container, and runs `cleanup` when it is stopped."""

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
                if _LAST_WORDS in self._errors:
                    return b""
                raise ConnectionError("the daemon closed the container's streams.") from None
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


def remove_container(container: Container) -> None:
    with suppress(*DOCKER_ERRORS):
        container.remove(force=True, v=True)
    # That is refused while the daemon is already removing it.
    with suppress(*DOCKER_ERRORS):
        container.wait(condition="removed", timeout=30)
