"""A container, through its standard streams, and Docker's errors as crossload's."""

import socket
import struct
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, cast

from docker.credentials import StoreError
from docker.errors import DockerException, StreamParseError
from docker.models.containers import Container
from docker.utils.socket import STDOUT
from requests import RequestException
from urllib3.exceptions import HTTPError

from crossload.runtimes import client
from crossload.runtimes.base import SharesFolders
from crossload.util.errors import EnvError

# The last three come from a connection that is cut short.
DOCKER_ERRORS = (
    DockerException,
    StoreError,
    RequestException,
    HTTPError,
    StreamParseError,
    ConnectionError,
)
# Without these, it was not the step that ended its worker.
_LAST_WORDS = b"The worker ended with status"
# What a daemon says when it has no way to hand over a GPU. From Docker 29 it looks to CDI.
_NO_TOOLKIT = ("could not select device driver", "failed to discover GPU vendor from CDI")
# Which stream a frame is of, and its size.
_HEADER = struct.Struct(">BxxxL")
_SEND_SECONDS = 30


@contextmanager
def translate_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except DOCKER_ERRORS as error:
        said = str(getattr(error, "explanation", None) or error)
        if any(words in said for words in _NO_TOOLKIT):
            said += ". It needs a GPU, and the NVIDIA Container Toolkit."
        raise EnvError(f"{doing}: {said}") from error


class ContainerProcess(SharesFolders):
    """It starts the container, and runs `cleanup` when it is stopped."""

    def __init__(self, container: Container, cleanup: ExitStack) -> None:
        self._api = api_of(container)
        self._errors = b""
        self._unread = b""
        streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
        self._stream = cast(Any, container.attach_socket(params=streams))
        # The SDK gives a socket over TLS, and otherwise a file that wraps one.
        self._socket: socket.socket = getattr(self._stream, "_sock", self._stream)
        container.start()
        self._cleanup = cleanup.pop_all()

    def send(self, data: bytes) -> None:
        self._socket.settimeout(_SEND_SECONDS)
        try:
            self._socket.sendall(data)
        except TimeoutError:
            raise ConnectionError("the daemon takes no input for the container.") from None

    def receive(self, timeout: float) -> bytes:
        deadline = time.monotonic() + timeout
        while True:
            while frame := self._take_frame():
                stream, data = frame
                if stream != STDOUT:
                    self._errors = (self._errors + data)[-8192:]
                elif data:
                    return data
            if more := self._read(deadline):
                self._unread += more
            elif _LAST_WORDS in self._errors:
                return b""
            else:
                raise ConnectionError("the daemon closed the container's streams.")

    def _take_frame(self) -> tuple[int, bytes] | None:
        if len(self._unread) < _HEADER.size:
            return None
        stream, size = _HEADER.unpack_from(self._unread)
        end = _HEADER.size + size
        if len(self._unread) < end:
            return None
        data, self._unread = self._unread[_HEADER.size : end], self._unread[end:]
        return stream, data

    def _read(self, deadline: float) -> bytes:
        """Not with `select`, which cannot see what TLS has decrypted already."""
        while (left := deadline - time.monotonic()) > 0:
            self._socket.settimeout(min(left, client.QUIET_SECONDS))
            try:
                return self._socket.recv(1 << 16)
            except TimeoutError:
                # A timeout would blame the step for the daemon's silence.
                with translate_errors("its worker was lost"):
                    self._api.check_alive()
            except OSError:
                return b""
        raise TimeoutError

    def stop(self) -> str:
        self._cleanup.close()
        # The SDK keeps the HTTP response that owns the stream here. Closed after its stream, that
        # prints a traceback on newer Pythons.
        getattr(self._stream, "_response", self._stream).close()
        self._socket.close()
        return self._errors.decode(errors="replace")


def api_of(container: Container) -> client.Api:
    return cast(client.Client, container.client).api


def remove_container(container: Container) -> None:
    with suppress(*DOCKER_ERRORS):
        container.remove(force=True, v=True)
    # That is refused while the daemon is already removing it.
    with suppress(*DOCKER_ERRORS):
        container.wait(condition="removed", timeout=30)
