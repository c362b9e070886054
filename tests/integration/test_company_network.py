"""Builds behind a proxy, a private index, a private conda mirror and a private CA."""

import base64
import hashlib
import re
import shutil
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import rattler
import requests
import trustme

from crossload.util import network
from crossload.util.folders import remove
from support import environment_images, make_wheel, uv_lock

PASSWORD = "hunter2hunter2"
WHEEL = "inhouse-1.0-py3-none-any.whl"
ENVIRONMENT = """\
environments: {inside: {python: "3.6", conda: [numpy], packages: [inhouse]}}
defaults: {writers: inside, readers: inside}
"""


class Company(BaseHTTPRequestHandler):
    """An index with one wheel, and a mirror of conda-forge. Both want a password."""

    def do_GET(self):
        token = base64.b64encode(f"builder:{PASSWORD}".encode()).decode()
        headers, status, body = {}, 200, make_wheel("def main(): print('hello')")
        if self.headers.get("Authorization") != f"Basic {token}":
            status, body = 401, b""
        elif self.path.startswith("/conda/"):
            status, body = 302, b""
            headers["Location"] = self.server.channel + self.path.removeprefix("/conda/")
        elif self.path.endswith("/inhouse/"):
            link = f'<a href="{WHEEL}#sha256={hashlib.sha256(body).hexdigest()}">{WHEEL}</a>'
            headers["Content-Type"], body = "text/html", link.encode()
        elif not self.path.endswith(WHEEL):
            status, body = 404, b""
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def serving(authority=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Company) as server:
        server.channel = rattler.Channel(network.conda_channel()).base_url.rstrip("/") + "/"
        if authority:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert("127.0.0.1").configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def inside(new_project):
    recipe = "import subprocess\nassert subprocess.check_output(['inhouse']) == b'hello\\n'"
    project = new_project(own_locks=True).cases({"a": recipe}, environments=ENVIRONMENT)
    names = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
    project.variables |= dict.fromkeys([*names, "UV_DEFAULT_INDEX", "UV_INDEX_URL"])
    bundle = project.root.parent / "bundle.pem"
    shutil.copyfile(network.ca_bundle() or requests.certs.where(), bundle)
    project.variables["PIP_CERT"] = str(bundle)
    return project


@pytest.mark.thorough
def test_a_private_index_mirror_and_ca_leave_no_credential_behind(inside, daemon, own_base):
    inside.variables |= own_base
    before = environment_images(daemon)
    authority = trustme.CA()
    with serving(authority) as address:
        inside.variables |= {
            "PIP_INDEX_URL": f"https://builder:{PASSWORD}@{address}/simple",
            "CROSSLOAD_CONDA_CHANNEL": f"https://builder:{PASSWORD}@{address}/conda",
        }
        untrusted = inside("run", "--runtime", "docker")
        authority.cert_pem.write_to_path(inside.variables["PIP_CERT"], append=True)
        run = inside("run", "--runtime", "docker")
    assert (untrusted.status, run.status) == (3, 0), run
    assert PASSWORD not in untrusted.stdout + untrusted.stderr + run.stdout + run.stderr
    for path in filter(lambda path: path.is_file(), inside.root.rglob("*")):
        assert PASSWORD.encode() not in path.read_bytes(), path
    (tag,) = environment_images(daemon) - before
    saved = b"".join(daemon.images.get(tag).save())
    assert b"Name: inhouse" in saved
    assert PASSWORD.encode() not in saved
    assert address.encode() not in saved


@pytest.mark.parametrize("source", ["netrc", "variables"])
@pytest.mark.thorough
def test_a_projects_own_index_with_credentials_that_are_kept_elsewhere(inside, source):
    with serving() as address:
        inside.write(
            "pyproject.toml",
            f"""
            project = {{name = "app", version = "1", requires-python = "==3.11.*", dependencies = ["inhouse", "numpy==2.2.6"]}}
            tool.uv.index = [{{name = "company", url = "http://{address}/simple"}}]
            """,  # noqa: E501
        )
        netrc = inside.root.parent / "netrc"
        netrc.write_text(f"machine 127.0.0.1 login builder password {PASSWORD}\n")
        inside.variables |= {
            "netrc": {"NETRC": str(netrc)},
            "variables": {
                "UV_INDEX_COMPANY_USERNAME": "builder",
                "UV_INDEX_COMPANY_PASSWORD": PASSWORD,
            },
        }[source]
        uv_lock(inside)
        inside.variables["CROSSLOAD_CACHE"] = str(inside.root / "cache")
        matrix = inside.root / "matrix.yaml"
        matrix.write_text(re.sub("python.*inhouse]", "requirements: uv.lock", matrix.read_text()))
        run = inside("run")
    assert run.status == 0, run
    assert PASSWORD not in run.stdout + run.stderr
    found = subprocess.run(["grep", "-rlF", PASSWORD, inside.root], capture_output=True)
    assert (found.returncode, found.stdout) == (1, b"")
    remove(inside.root / "cache")


def test_an_index_that_only_the_proxy_can_reach(inside):
    with serving() as address:
        inside.variables |= {
            "PIP_INDEX_URL": f"http://builder:{PASSWORD}@index.invalid/simple",
            "HTTP_PROXY": f"http://{address}",
            "http_proxy": None,
        }
        run = inside("run")
    assert run.status == 0, run
