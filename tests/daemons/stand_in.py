"""As much of Docker's API as crossload uses, for daemons that cannot be had or made to fail."""

import json
import re
import struct
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit


def frame(data, stream=1):
    return struct.pack(">BxxxL", stream, len(data)) + data


class StandIn(ThreadingHTTPServer):
    """Its containers print `output` and stay, or with none write the proof's file and end."""

    daemon_threads, block_on_close = True, False

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.info = {"MemTotal": 1 << 30, "Driver": "overlay2", "ServerVersion": "29.0.0"}
        self.output = b""
        self.writes = True
        # By a pattern of "METHOD /path": the calls that it refuses, and with which words.
        self.refusals = {}
        # From the first call that matches on, it answers nothing. Or it stalls in that call alone.
        self.freezes_at = self.stalls_in = "never"
        self.is_frozen = False
        self.closing = threading.Event()
        self.calls, self.created = [], []

    def handle_error(self, *_):
        """The client hangs up on it."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        daemon, body = self.server, self._body()
        call = f"{self.command} {re.sub(r'^/v[0-9.]+', '', urlsplit(self.path).path)}"
        daemon.calls.append((call, self.headers))
        daemon.is_frozen |= bool(re.search(daemon.freezes_at, call))
        if daemon.is_frozen:
            daemon.closing.wait()
        elif re.search(daemon.stalls_in, call):
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf")
            daemon.closing.wait()
        elif words := [words for at, words in daemon.refusals.items() if re.search(at, call)]:
            self._reply({"message": words[0]}, 500)
        elif call.endswith("/attach"):
            self._attach()
        else:
            if call == "POST /containers/create":
                daemon.created.append(json.loads(body))
            self._reply(self._answer(call))

    do_POST = do_PUT = do_DELETE = do_GET

    def _answer(self, call):
        if call in ("GET /containers/json", "GET /networks"):
            return []
        known = {"ApiVersion": "1.44", "Id": "sha256:abc", "Name": "made", "Volumes": []}
        return self.server.info if call == "GET /info" else known

    def _attach(self):
        daemon = self.server
        self.wfile.write(b"HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n")
        self.close_connection = True
        if daemon.output:
            # Only when asked, or the client would read it along with the headers.
            while self.rfile.readline():
                self.wfile.write(daemon.output)
        elif daemon.writes:
            mounts = daemon.created[-1]["HostConfig"]["Mounts"]
            (outbox,) = (mount["Source"] for mount in mounts if mount["Target"] == "/out")
            Path(outbox, "word").write_text("proof\n")

    def _body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def _reply(self, value, status=200):
        body = json.dumps(value).encode()
        head = f"HTTP/1.1 {status} Said\r\nContent-Length: {len(body)}\r\n\r\n"
        with suppress(OSError):
            self.wfile.write(head.encode() + body)
