"""For tests that start a server."""

import socket
from contextlib import suppress

import requests

from support import eventually


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def serving(url):
    def answers():
        with suppress(requests.ConnectionError):
            return requests.get(url, timeout=10).ok

    assert eventually(answers), url
