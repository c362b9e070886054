"""Real cells through each kind of daemon that can be started here."""

import json
import os
import signal

import psutil
import pytest

from support import containers, eventually, in_new_infer, in_new_load

# One lock, so that each daemon builds one image.
ENVIRONMENTS = """\
environments:
  old: {python: "3.6", packages: ["numpy==1.13.3"], variables: {ROLE: old}}
  new: {python: "3.6", packages: ["numpy==1.13.3"], variables: {ROLE: new}}
defaults: {writers: old, readers: new}
"""
CONTAINED = in_new_load(
    "assert sys.executable == '/opt/env/bin/python'",
    "assert os.listdir('/sys/class/net') == ['lo']",
    "assert not os.access(path, os.W_OK)",
)
RECIPES = {"sound": CONTAINED, "off": in_new_infer("out['y'] += 1")}
RIGHT = {
    **{f"{name}/custom/old/old": "match" for name in RECIPES},
    "sound/custom/old/new": "match",
    "off/custom/old/new": "mismatch",
}


def test_doctor_proves_it(own_daemon):
    run = own_daemon.project()("doctor")
    (line,) = (line for line in run.stdout.splitlines() if " Docker: " in line)
    assert line.startswith("ok"), line
    assert line.endswith("a container wrote a file")


def test_cells_get_their_verdicts_though_every_login_is_broken(own_daemon):
    project = own_daemon.project().cases(RECIPES, environments=ENVIRONMENTS)
    config = project.write("docker/config.json", json.dumps({"credsStore": "not-installed"}))
    project.variables["DOCKER_CONFIG"] = str(config.parent)
    run = project("run")
    assert (run.status, run.verdicts) == (1, RIGHT), run
    assert eventually(lambda: not containers(own_daemon.client))
    assert not own_daemon.client.volumes.list()
    assert not project("run").started_a_worker


def test_a_daemon_that_freezes_ends_the_step_and_the_model_is_not_blamed(own_daemon):
    if own_daemon.kind != "tls":
        pytest.skip("one daemon is enough, as this waits for it")
    waits = "def load(path):\n    open('/out/loading', 'w')\n    __import__('time').sleep(600)"
    project = own_daemon.project().cases({"slow": waits}, {"slow": "timeout: 20"}, "", ENVIRONMENTS)
    running = project.start("run")
    assert eventually(lambda: [*project.root.glob("artifacts/.scratch/**/out/loading")], 300)
    (dockerd,) = (
        p for p in psutil.Process(own_daemon.process.pid).children(True) if p.name() == "dockerd"
    )
    os.kill(dockerd.pid, signal.SIGSTOP)
    try:
        said = "".join(running.communicate(timeout=300))
    finally:
        os.kill(dockerd.pid, signal.SIGCONT)
        running.kill()
    assert (running.returncode, "the daemon has answered nothing" in said) == (3, True), said
    assert {cell["verdict"] for cell in json.loads(project.report("results.json"))["cells"]} == {
        "env-error"
    }
    assert eventually(lambda: not containers(own_daemon.client))


def test_clean_removes_the_images(own_daemon):
    def built():
        tags = (tag for image in own_daemon.client.images.list() for tag in image.tags)
        return [tag for tag in tags if "crossload/" in tag]

    project = own_daemon.project().cases(RECIPES, environments=ENVIRONMENTS)
    assert project("build").status == 0
    assert len(built()) == 2
    project.runtime = None
    assert (project("clean").status, built()) == (0, [])
