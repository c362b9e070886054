"""Daemons of the tests' own. Each has its own namespaces, so the machine's daemon is never touched.

That matters even with `--bridge=none`, which makes dockerd delete the docker0 that it finds.
"""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import docker
import pytest
import trustme

from crossload.runtimes.base_image import _bootstrap
from crossload.util.folders import remove
from support import Project, eventually

BASE = "crossload-test/base:1"
NAMESPACES = ["unshare", "--net", "--mount", "--pid", "--mount-proc", "--kill-child"]
# Hides the places where daemons keep state, and gives `nobody` subordinate ids there alone.
PRIVATELY = """set -e
for folder in /run /dev/shm /var/lib /etc/docker /etc/cni; do
    [ ! -d $folder ] || mount -t tmpfs tmpfs $folder
done
for file in /etc/subuid /etc/subgid; do mount --bind ids $file; done
"$@" 3<&0 </dev/null
"""
DOCKERD = "dockerd --bridge=none --iptables=false --ip-forward=false --ip-masq=false"
DOCKERD += " --data-root={0}/data --exec-root={0}/run --pidfile={0}/pid"
PODMAN = "podman --root={0}/data --runroot={0}/run --tmpdir={0}/tmp --events-backend=none"
# Debian 12's crun refuses a host that has both versions of cgroups.
PODMAN += " --runtime=runc --storage-driver=overlay --cgroup-manager=cgroupfs"
PODMAN += " system service --time=0 unix://{0}/socket"
AS_NOBODY = "setpriv --reuid=nobody --regid=nogroup --clear-groups"
TLS = "--tlsverify --tlscacert={0}/ca.pem --tlscert={0}/server.pem --tlskey={0}/server.pem"
UNIX = "--host=unix://{0}/socket"
# Each one's programs, and its command. The TLS one is handed its loopback port, as by systemd.
KINDS = {
    "tls": ("dockerd", f"sh activate {DOCKERD} --host=fd:// {TLS}"),
    "userns-remap": ("dockerd", f"{DOCKERD} {UNIX} --userns-remap=nobody:nogroup"),
    "rootless": (
        "dockerd rootlesskit newuidmap",
        f"{AS_NOBODY} rootlesskit --copy-up=/run --propagation=rslave {DOCKERD} {UNIX}",
    ),
    "podman": ("podman runc", PODMAN),
    "rootless-podman": ("podman runc newuidmap", f"{AS_NOBODY} {PODMAN}"),
}


@dataclass
class OwnDaemon:
    kind: str
    folder: Path
    variables: dict
    process: subprocess.Popen
    client: docker.DockerClient

    def project(self):
        """A project of the user who owns the daemon."""
        project = Project(Path(tempfile.mkdtemp(dir=self.folder)) / "my café", "auto")
        project.root.mkdir()
        project.variables |= self.variables
        (locks := self.folder / "locks").mkdir(exist_ok=True)
        (project.root / "images").symlink_to(locks)
        if "rootless" in self.kind:
            # It may read this Python, which can be in root's home.
            reading = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
            project.program = [*AS_NOBODY.split(), *reading, *project.program]
            for path in (project.root.parent, project.root, locks):
                shutil.chown(path, "nobody")
        return project


@pytest.fixture(scope="session")
def base_tar(new_project):
    if os.geteuid():
        pytest.skip("starting a daemon in namespaces of its own needs root")
    if not shutil.which("apt-get"):
        pytest.skip("the base image is made with apt, which is absent")
    tar = Path(new_project().variables["CROSSLOAD_CACHE"], "daemons-base.tar")
    if not tar.exists():
        with tempfile.TemporaryDirectory() as work:
            shutil.move(_bootstrap(Path(work)), tar)
    return tar


@pytest.fixture(scope="module", params=KINDS)
def own_daemon(request):
    programs, command = KINDS[request.param]
    if lacking := [p for p in [*programs.split(), "unshare", "setpriv"] if not shutil.which(p)]:
        pytest.skip(f"{' and '.join(lacking)} cannot be found")
    base = request.getfixturevalue("base_tar")
    with _started(request.param, command) as daemon:
        daemon.client.api.import_image_from_file(str(base), BASE)
        yield daemon


@contextmanager
def _started(kind, command):
    with ExitStack() as cleanup:
        # Not below pytest's folder, which only root may enter.
        folder = Path(tempfile.mkdtemp(prefix="daemon-"))
        cleanup.callback(remove, folder)
        cleanup.callback(_remove_cgroups, but=_podmans_cgroups())
        folder.chmod(0o755)
        if "rootless" in kind:
            os.chown(folder, pwd.getpwnam("nobody").pw_uid, -1)
        (folder / "ids").write_text("nobody:200000:65536\nnogroup:200000:65536\n")
        (folder / "activate").write_text('LISTEN_FDS=1 LISTEN_PID=$$ exec "$@"')
        home = {"HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)}
        variables = home | {
            "DOCKER_HOST": f"unix://{folder}/socket",
            "CROSSLOAD_BASE_IMAGE": BASE,
            "CROSSLOAD_CACHE": str(folder / "cache"),
        }
        listener = subprocess.DEVNULL
        if kind == "tls":
            listener = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
            variables |= _with_certificates(folder, listener.getsockname()[1])
        process = subprocess.Popen(
            [*NAMESPACES, "sh", "-c", PRIVATELY, "sh", *command.format(folder).split()],
            cwd=folder,
            env=home | {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"},
            stdin=listener,
            stdout=cleanup.enter_context((folder / "log").open("w")),
            stderr=subprocess.STDOUT,
        )
        cleanup.callback(process.wait)
        cleanup.callback(process.kill)
        client = docker.from_env(environment=variables, version="1.41", timeout=120)
        cleanup.callback(client.close)
        client.api.trust_env = False
        eventually(lambda: process.poll() is not None or _answers(client), 120)
        assert process.poll() is None, (folder / "log").read_text()[-3000:]
        yield OwnDaemon(kind, folder, variables, process, client)


def _with_certificates(folder, port):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    server, user = authority.issue_cert("127.0.0.1"), authority.issue_cert("client")
    server.private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    user.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    user.private_key_pem.write_to_path(folder / "key.pem")
    return {
        "DOCKER_HOST": f"tcp://127.0.0.1:{port}",
        "DOCKER_TLS_VERIFY": "1",
        "DOCKER_CERT_PATH": str(folder),
    }


def _answers(client):
    with suppress(OSError):
        return client.api.get(f"{client.api.base_url}/_ping", timeout=2).ok


def _podmans_cgroups():
    root = Path("/sys/fs/cgroup")
    return {*root.glob("libpod_parent/**/"), *root.glob("*/libpod_parent/**/")}


def _remove_cgroups(but):
    for group in sorted(_podmans_cgroups() - but, reverse=True):
        with suppress(OSError):
            group.rmdir()
