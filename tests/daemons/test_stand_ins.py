"""Daemons that cannot be had here, or that fail, as a stand-in plays them."""

import base64
import json
import os
import ssl
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest
import trustme

from crossload.core.matrix import Environment
from crossload.core.tasks import Action
from crossload.core.verdicts import Verdict
from crossload.execution.attempt import _faults
from crossload.execution.journal import Journal
from crossload.execution.worker_client import ExitInfo
from crossload.runtimes import choose, client, proof
from crossload.runtimes.attached import translate_errors
from crossload.runtimes.base import Access, Mounts
from crossload.runtimes.containers import INSIDE, Daemon
from crossload.runtimes.layers import add_layer
from crossload.util.errors import EnvError
from daemons.stand_in import StandIn, frame

pytestmark = pytest.mark.also_in_ci
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="images are built only on Linux")
REMAPPED = {"SecurityOptions": ["name=userns"]}
US = f"{os.getuid()}:{os.getgid()}"


@pytest.fixture
def stand_in(request, monkeypatch, tmp_path):
    """With the parameter "tls", it serves that."""
    monkeypatch.setenv("CROSSLOAD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    for name in ("DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH", "CROSSLOAD_BASE_IMAGE"):
        monkeypatch.delenv(name, raising=False)
    with StandIn() as daemon:
        monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{daemon.server_port}")
        if getattr(request, "param", None) == "tls":
            authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            (certificate := authority.issue_cert("127.0.0.1")).configure_cert(context)
            daemon.socket = context.wrap_socket(daemon.socket, server_side=True)
            authority.cert_pem.write_to_path(tmp_path / "ca.pem")
            for name in ("cert.pem", "key.pem"):
                certificate.private_key_and_cert_chain_pem.write_to_path(tmp_path / name)
            trustme.CA().cert_pem.write_to_path(tmp_path / "company.pem")
            monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "company.pem"))
            monkeypatch.setenv("DOCKER_TLS_VERIFY", "1")
            monkeypatch.setenv("DOCKER_CERT_PATH", str(tmp_path))
        threading.Thread(target=daemon.serve_forever, args=[0.01], daemon=True).start()
        yield daemon
        daemon.closing.set()
        daemon.shutdown()


@pytest.fixture
def start(stand_in, tmp_path, request):
    """Starts a worker's container."""
    mounts = Mounts(*(tmp_path / inside.name for inside in INSIDE.every))
    for path in mounts.every:
        path.mkdir()
    stand_in.output = frame(b"\n")

    def start():
        process = Daemon().run("image", ["python"], {}, Environment("e", "3.11"), mounts, Access())
        request.addfinalizer(process.stop)
        return process

    return start


@pytest.mark.parametrize("stand_in", ["plain", "tls"], indirect=True)
def test_frames_that_come_in_one_write_are_all_read(stand_in, start):
    stand_in.output = frame(b"one") + frame(b"noise", 2) + frame(b"") + frame(b"two")
    (process := start()).send(b"\n")
    assert [process.receive(30), process.receive(30)] == [b"one", b"two"]
    assert process.stop() == "noise"


@pytest.mark.parametrize("stand_in", ["plain", "tls"], indirect=True)
@pytest.mark.parametrize("cut", [3, 10])
def test_half_a_frame_does_not_outlast_the_timeout(stand_in, start, cut):
    stand_in.output = frame(b"never whole")[:cut]
    (process := start()).send(b"\n")
    with pytest.raises(TimeoutError):
        process.receive(0.1)


@pytest.mark.parametrize(
    "call",
    ["/version", "/info", "/volumes", "/containers/create", "PUT", "/attach", "/start"],
)
def test_a_daemon_that_freezes_as_a_worker_starts_is_named(stand_in, start, monkeypatch, call):
    monkeypatch.setattr(client, "QUIET_SECONDS", 0.1)
    monkeypatch.setattr(client, "_PING_SECONDS", 0.1)
    stand_in.info |= REMAPPED
    stand_in.freezes_at = call
    with pytest.raises(EnvError, match="the daemon has answered nothing"):
        start()


def test_a_daemon_that_freezes_in_a_step_is_not_the_steps_timeout(stand_in, start, monkeypatch):
    process = start()
    monkeypatch.setattr(client, "_PING_SECONDS", 0.1)
    stand_in.is_frozen = True
    with pytest.raises(EnvError, match="its worker was lost: the daemon has answered nothing"):
        process.receive(0.1)


@pytest.mark.parametrize(("call", "copy"), [("PUT", "deliver"), ("GET .*/archive", "collect")])
def test_a_copy_that_stalls_ends_at_the_steps_timeout(stand_in, start, call, copy):
    stand_in.info |= REMAPPED
    process = start()
    stand_in.stalls_in = call
    with pytest.raises(EnvError, match=r"timed out|it hung"):
        getattr(process, copy)(0.2)


@pytest.mark.parametrize(
    ("info", "user", "options", "kind"),
    [
        ({}, US, ["no-new-privileges"], "bind"),
        ({"SecurityOptions": ["name=rootless"]}, "0:0", ["no-new-privileges"], "bind"),
        ({"Rootless": True}, "0:0", ["no-new-privileges"], "bind"),
        (REMAPPED, "0:0", ["no-new-privileges"], "volume"),
        ({"SecurityOptions": ["name=selinux"]}, US, ["no-new-privileges", "label=disable"], "bind"),
        ({"DockerRootDir": "/var/snap/docker/common/var-lib-docker"}, US, [], "bind"),
    ],
)
def test_a_container_suits_its_daemon(stand_in, start, info, user, options, kind):
    stand_in.info |= info
    start()
    made, host = stand_in.created[-1], stand_in.created[-1]["HostConfig"]
    assert (made["User"], host.get("SecurityOpt") or []) == (user, options)
    assert {mount["Type"] for mount in host["Mounts"]} == {kind}


@pytest.mark.parametrize(
    "logins",
    [
        {"credsStore": "not-installed"},
        {"auths": {"registry.invalid": {"auth": base64.b64encode(b"me:secret").decode()}}},
    ],
)
def test_a_build_in_containerds_store_sees_no_login(stand_in, tmp_path, logins):
    (tmp_path / "config.json").write_text(json.dumps(logins))
    stand_in.info |= {"DriverStatus": [["driver-type", "io.containerd.snapshotter.v1"]]}
    (tmp_path / "env").mkdir()
    add_layer(Daemon().client, "base", tmp_path / "env", "name", [])
    (headers,) = (headers for call, headers in stand_in.calls if call == "POST /build")
    assert not [name for name in headers if "registry" in name.lower()]


@on_linux
def test_auto_proves_a_daemon_once_and_again_when_it_changes(stand_in):
    assert [choose("auto", print).name for _ in range(2)] == ["docker"] * 2
    assert len(stand_in.created) == 1
    stand_in.info["ServerVersion"] = "29.0.1"
    assert (choose("auto", print).name, len(stand_in.created)) == ("docker", 2)


@on_linux
@pytest.mark.parametrize("cause", ["exec: operation not permitted", "cannot write a step's files"])
def test_auto_runs_locally_and_says_why_until_the_daemon_is_mended(stand_in, cause):
    stand_in.writes = False
    stand_in.refusals = {"/start": cause} if "exec" in cause else {}
    said = []
    assert [choose("auto", said.append).name for _ in range(2)] == ["local"] * 2
    assert [cause in line for line in said] == [True, True]
    assert len(stand_in.created) == 1
    stand_in.writes, stand_in.refusals = True, {}
    proof.prove(Daemon(), "sha256:abc")  # As `doctor` does.
    assert choose("auto", print).name == "docker"


@on_linux
def test_a_base_image_needs_no_shell(stand_in):
    stand_in.refusals = {"/start": 'exec: "/bin/sh": stat /bin/sh: no such file or directory'}
    assert choose("auto", print).name == "docker"


@pytest.mark.parametrize(
    "said", ['could not select device driver ""', "failed to discover GPU vendor from CDI: none"]
)
def test_a_daemon_with_no_gpu_toolkit_gets_the_hint(stand_in, said):
    stand_in.refusals = {"/start": said}
    with pytest.raises(EnvError, match="NVIDIA Container Toolkit"), translate_errors("no"):
        Daemon().client.api.start("container")


def test_a_worker_that_cannot_write_its_journal_gives_the_cause(tmp_path):
    script = (
        "import sys, types; from crossload_worker.steps import dispatch\n"
        "dispatch.run(types.SimpleNamespace(outbox=sys.argv[1]))"
    )
    command = [sys.executable, "-c", script, tmp_path / "absent"]
    done = subprocess.run(command, capture_output=True, text=True)
    step = type("Step", (), {"action": Action.WRITE, "environment": SimpleNamespace(name="old")})
    (fault,) = _faults([step], Journal(), ExitInfo(done.returncode, done.stderr)).values()
    assert fault.verdict is Verdict.ENV_ERROR
    assert fault.message.startswith("old: the step's journal cannot be written: [Errno 2] No such")
