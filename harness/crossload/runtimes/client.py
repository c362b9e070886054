"""Docker's client, made to notice a daemon that has stopped answering and to keep logins to itself.

A busy daemon can take minutes over a call, so no short timeout tells it from a dead one. A ping
does: whatever waits for the daemon sends one after each spell of silence.
"""

import math
import re
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from functools import partial
from typing import IO, Any
from urllib.parse import urlsplit

import docker
from requests import Response, Timeout

# Together no longer than the grace that a worker has after its step's timeout.
QUIET_SECONDS = 10
_PING_SECONDS = 20
# For a daemon that answers pings, and not the call. It may be unpacking several gigabytes.
_IMAGE_SECONDS = 1800
_REMOVAL_SECONDS = 30
_CALL_SECONDS = 300
_OF_IMAGES = re.compile(r"/v[\d.]+/(images/|build)")


class Api(docker.APIClient):
    _lost_at = -math.inf

    def request(self, method: str, url: str, **settings: Any) -> Response:  # type: ignore[override]
        self._refuse_if_lost()
        # The SDK gives some calls no timeout at all.
        settings["timeout"] = settings.get("timeout") or _limit(method, url)
        # Or REQUESTS_CA_BUNDLE would take the place of the daemon's own authority.
        settings["verify"] = self.verify
        answer = _in_a_thread(partial(super().request, method, url, **settings))
        while not wait([answer], QUIET_SECONDS).done:
            self.check_alive()
        return answer.result()

    def check_alive(self) -> None:
        """Raises ConnectionError if the daemon does not answer a ping."""
        self._refuse_if_lost()
        try:
            url = f"{self.base_url}/_ping"
            super().request("GET", url, timeout=_PING_SECONDS, verify=self.verify)
        except Timeout:
            self._lost_at = time.monotonic()
            self._refuse_if_lost()

    def put_files(self, container: str, folder: str, tar: IO[bytes], timeout: float) -> None:
        """`put_archive`, with a timeout."""
        self._archive("PUT", container, folder, data=tar, timeout=timeout)

    def get_files(self, container: str, folder: str, timeout: float) -> Iterator[bytes]:
        """`get_archive`, with a timeout."""
        with self._archive("GET", container, folder, stream=True, timeout=timeout) as response:
            yield from response.iter_content(1 << 20)

    def _archive(self, method: str, container: str, path: str, **settings: Any) -> Response:
        url = f"{self.base_url}/v{self.api_version}/containers/{container}/archive"
        plain = {"Accept-Encoding": "identity"}
        response = self.request(method, url, params={"path": path}, headers=plain, **settings)
        self._raise_for_status(response)  # type: ignore[attr-defined]
        return response

    def _refuse_if_lost(self) -> None:
        """Tidying up takes several calls, and each would wait in its turn."""
        if time.monotonic() < self._lost_at + QUIET_SECONDS:
            raise ConnectionError(f"the daemon has answered nothing for {_PING_SECONDS:g} s.")

    def _set_auth_headers(self, headers: dict[str, str]) -> None:
        """The SDK would run every credential program for a build, and send it all the logins."""


class Client(docker.DockerClient):
    api: Api

    def __init__(self, **settings: Any) -> None:
        self.api = Api(**settings)


def connect() -> Client:
    """To the daemon that the `docker` command would use."""
    # With no timeout here, each call gets its own limit.
    client = Client.from_env(timeout=None, max_pool_size=64)  # type: ignore[arg-type]
    assert isinstance(client, Client)
    return client


def _limit(method: str, url: str) -> int:
    if _OF_IMAGES.match(urlsplit(url).path):
        return _IMAGE_SECONDS
    return _REMOVAL_SECONDS if method == "DELETE" else _CALL_SECONDS


def _in_a_thread(call: Callable[[], Response]) -> Future[Response]:
    """Unlike an executor's, this thread does not hold up the exit."""
    answer: Future[Response] = Future()

    def run() -> None:
        try:
            answer.set_result(call())
        except BaseException as error:
            answer.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return answer
