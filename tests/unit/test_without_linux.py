"""Stand-ins for what macOS and Windows lack, and for where they keep things."""

import json
import os
import platform
import signal
import subprocess
import sys
import uuid
from contextlib import suppress

import platformdirs
import psutil
import pytest
from platformdirs.macos import MacOS

from crossload.core.matrix import Environment
from crossload.execution.worker_client import all_variables
from crossload.util import network
from support import eventually

# The real guard and server, with no subreaper, no /proc and no poll(). A request is a step's code.
WORKER = """\
import select, sys, types
from crossload_worker.base import inventory
from crossload_worker.server import processes, serve
from crossload_worker.steps import dispatch

del select.poll
processes.sys = types.SimpleNamespace(platform="darwin", byteorder=sys.byteorder)
if sys.argv[1] == "no ps":
    processes._ask_ps = dict
inventory.take = lambda modules: {}
serve.parse_request = lambda message: types.SimpleNamespace(**message)
dispatch.run = lambda request: exec(request.code, {})
nothing = dict.fromkeys(["libraries", "preload", "submodules", "suites"], [])
serve.main({**nothing, "contained": False, "shares_files": False})
"""


class MacWorker:
    def __init__(self, folder, ps):
        self.folder = folder
        self.started = []
        command = [sys.executable, "-c", WORKER, ps]
        self.guard = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.reply() == {}

    def reply(self):
        return json.loads(self.guard.stdout.readline())

    def send(self, code, timeout=600):
        self.guard.stdin.write(json.dumps({"code": code, "timeout": timeout}).encode() + b"\n")
        self.guard.stdin.flush()

    def start_step(self, child_leaves=False, timeout=600, then="time.sleep(600)"):
        """A step with a child of its own. Gives the server, and those two."""
        file = self.folder / uuid.uuid4().hex
        self.send(
            "import os, subprocess, time\n"
            f"child = subprocess.Popen(['sleep', '600'], start_new_session={child_leaves})\n"
            f"print(os.getppid(), os.getpid(), child.pid, file=open('{file}', 'w', 1))\n{then}",
            timeout,
        )
        assert eventually(lambda: file.exists() and file.read_text())
        server, *step = map(int, file.read_text().split())
        self.started += step
        return server, step


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def all_end(*pids):
    return eventually(lambda: not any(map(is_running, pids)), seconds=20)


@pytest.fixture
def worker(tmp_path, request):
    worker = MacWorker(tmp_path, request.param)
    with worker.guard:
        yield worker
    for pid in filter(is_running, worker.started):
        os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize(
    ("worker", "child_leaves"), [("ps", True), ("no ps", False)], indirect=["worker"]
)
def test_no_step_outlives_the_host(worker, child_leaves):
    server, step = worker.start_step(child_leaves)
    worker.guard.stdin.close()
    assert all_end(worker.guard.pid, server, *step)


@pytest.mark.parametrize("worker", ["ps"], indirect=True)
def test_no_step_outlives_its_server(worker):
    server, step = worker.start_step(child_leaves=True)
    os.kill(server, signal.SIGKILL)
    assert all_end(worker.guard.pid, *step)


@pytest.mark.parametrize("worker", ["ps"], indirect=True)
def test_a_step_that_ends_or_overruns_leaves_nothing_and_the_worker_goes_on(worker):
    _, step = worker.start_step(then="os._exit(7)")
    assert worker.reply()["status"] == 7
    assert all_end(*step)
    _, step = worker.start_step(child_leaves=True, timeout=2)
    assert worker.reply()["status"] is None
    assert all_end(*step)
    # Longer than a pipe holds.
    worker.send(f"import os; os._exit(len('{'x' * 300_000}') // 100_000)")
    assert worker.reply()["status"] == 3


def test_a_worker_on_macos_may_fork(monkeypatch):
    environment = Environment("a", "3.11", variables={"OMP_NUM_THREADS": "4"})
    monkeypatch.setattr(platform, "system", lambda: "Linux")
    added = all_variables(environment).items()
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    assert dict(all_variables(environment).items() - added) == {
        "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",
        "no_proxy": "*",
        "VECLIB_MAXIMUM_THREADS": "4",
    }


def test_pips_file_is_found_where_pip_looks_on_macos(project, monkeypatch):
    def write(folder, host):
        return project.write(f"{folder}/pip.conf", f"[global]\nindex-url = https://{host}.test\n")

    monkeypatch.setattr(os, "environ", {"HOME": str(project.root)})
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platformdirs, "PlatformDirs", MacOS)
    for folder, host in [
        (".pip", "a"),
        (".config/pip", "b"),
        ("Library/Application Support/pip", "c"),
    ]:
        write(folder, host)
        assert network.uv_variables()["UV_DEFAULT_INDEX"] == f"https://{host}.test"
    # A file that is named takes the place of the user's.
    os.environ["PIP_CONFIG_FILE"] = str(project.write("empty.conf", ""))
    assert ".test" not in network.uv_variables().get("UV_DEFAULT_INDEX", "")


def test_windows_is_pointed_to_wsl_before_anything_that_it_lacks_is_used():
    script = """\
import os, signal, sys
sys.modules.update(dict.fromkeys(["fcntl", "grp", "pwd", "resource", "termios"]))
del os.fork, os.getuid, os.killpg, signal.SIGKILL
from crossload.cli import main
sys.platform = "win32"
status = main(["run"])
assert "crossload.catalogue" not in sys.modules
sys.exit(status)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 2, done.stderr
    assert "inside WSL 2" in done.stderr
