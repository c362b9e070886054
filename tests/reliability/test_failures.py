"""A disk, a daemon's connection and an index that fail in the middle of a run."""

import hashlib
import random
import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import rattler
import requests

from crossload.util import network
from crossload.util.folders import remove
from support import containers, eventually, make_wheel


@pytest.fixture
def small_disk():
    """Mounts a tmpfs, and gives a function that sets its size in KiB."""
    mounted = []

    def small_disk(folder):
        folder.mkdir()
        if subprocess.run(["mount", "-t", "tmpfs", "tmpfs", folder]).returncode:
            pytest.skip("a small disk cannot be mounted: that needs root")
        mounted.append(folder)
        return lambda size: subprocess.check_call(["mount", "-o", f"remount,size={size}k", folder])

    yield small_disk
    for folder in mounted:
        subprocess.check_call(["umount", "--lazy", folder])


def test_a_full_disk_under_the_artifacts(trial, runtime, small_disk):
    one, errors = trial(runtime), 0
    resize = small_disk(artifacts := one.project.root / "artifacts")
    for size in (4, 300, 600, 900, 1300, 1700, 2100, 2500, 2900, 3300, 5000, 20_000):
        for path in artifacts.iterdir():
            remove(path)
        resize(size)
        errors += one.is_right_or_a_clear_error(naming="disk is full")
        resize(1 << 20)
        one.recovers()
    assert 0 < errors < 12


def test_a_framework_that_cuts_a_file_short_and_says_nothing(trial, small_disk):
    one = trial()
    recipe = one.project.root / "case_sound.py"
    quiet = "def save(model, path, loud=save):\n    try:\n        loud(model, path)\n"
    recipe.write_text(f"{recipe.read_text()}\n{quiet}    except OSError:\n        pass\n")
    resize = small_disk(one.project.root / "artifacts")
    resize(1200)
    assert one.is_right_or_a_clear_error("--jobs", 1, naming="disk is full")
    resize(1 << 20)
    one.recovers()


@pytest.mark.parametrize("size", [20_000, 300_000])
def test_a_full_disk_under_the_cache(trial, small_disk, tmp_path, size):
    one, resize = trial(), small_disk(tmp_path / "cache")
    assert one.project("lock").status == 0
    one.project.variables["CROSSLOAD_CACHE"] = str(tmp_path / "cache")
    resize(size)
    assert one.is_right_or_a_clear_error()
    resize(4 << 20)
    one.recovers()


@contextmanager
def in_a_thread(server):
    with server:
        server.daemon_threads, server.block_on_close = True, False
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


class Proxy(socketserver.ThreadingUnixStreamServer):
    """Stands before the daemon's socket, and drops every connection after some messages."""

    def __init__(self, path, daemon):
        super().__init__(str(path), None)
        self._daemon, self._open = daemon, set()
        self.passed, self.drop_at = 0, None

    def finish_request(self, client, _):
        with socket.socket(socket.AF_UNIX) as upstream:
            upstream.connect(self._daemon)
            self._open |= {client, upstream}
            threading.Thread(target=self._pump, args=[client, upstream], daemon=True).start()
            self._pump(upstream, client)

    def _pump(self, source, target):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                self.passed += 1
                for one in list(self._open) if self.passed == self.drop_at else []:
                    with suppress(OSError):
                        one.shutdown(socket.SHUT_RDWR)
                target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_WR)


def test_a_daemons_connection_that_drops(trial, daemon, tmp_path_factory):
    one, path = trial("docker"), tmp_path_factory.mktemp("s") / "s"
    assert one.project("build").status == 0
    one.project.variables["DOCKER_HOST"] = f"unix://{path}"
    with in_a_thread(Proxy(path, daemon.api._custom_adapter.socket_path)) as proxy:
        one.recovers()
        errors = 0
        for moment in random.Random(0).sample(range(1, proxy.passed), 20):
            remove(one.project.root / "artifacts")
            proxy.passed, proxy.drop_at = 0, moment
            errors += one.is_right_or_a_clear_error()
            proxy.drop_at = None
            one.recovers()
            assert eventually(lambda: not containers(daemon))
    assert errors


WHEEL = "inhouse-1.0-py3-none-any.whl"


class Index(BaseHTTPRequestHandler):
    """One wheel, and a mirror of conda-forge. What the server `cuts` stops halfway."""

    def do_GET(self):
        body, kind, status = make_wheel("#" * 9999), "application/octet-stream", 200
        if self.path.startswith("/conda/"):
            channel = rattler.Channel(network.conda_channel()).base_url.rstrip("/")
            got = requests.get(channel + self.path.removeprefix("/conda"), timeout=60)
            body, status = got.content, got.status_code
        elif self.path.endswith("/inhouse/"):
            link = f'<a href="{WHEEL}#sha256={hashlib.sha256(body).hexdigest()}">{WHEEL}</a>'
            body, kind = link.encode(), "text/html"
        elif not self.path.endswith(WHEEL):
            body, status = b"", 404
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[: len(body) // 2] if self.server.cuts(self.path) else body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("cut", ["/inhouse/", ".whl", "/python-3.11"])
def test_an_index_that_fails_midway(trial, tmp_path, cut):
    one = trial(own_locks=True)
    matrix = one.project.root / "matrix.yaml"
    matrix.write_text(matrix.read_text().replace('"numpy==2.2.6"', '"numpy==2.2.6", inhouse'))
    with in_a_thread(ThreadingHTTPServer(("127.0.0.1", 0), Index)) as server:
        url, server.cuts = f"http://127.0.0.1:{server.server_port}", lambda _: False
        one.project.variables |= {"UV_INDEX": f"{url}/simple", "UV_HTTP_RETRIES": "0"}
        if cut != "/inhouse/":  # That one is asked for as the lock is made.
            assert one.project("lock").status == 0
            one.project.variables["CROSSLOAD_CONDA_CHANNEL"] = f"{url}/conda"
        one.project.variables["CROSSLOAD_CACHE"] = str(tmp_path)
        server.cuts = lambda path: path.endswith(cut) or (cut == "/python-3.11" and cut in path)
        assert one.is_right_or_a_clear_error(naming="new: ")
        server.cuts = lambda _: False
        one.recovers()
    remove(tmp_path)
