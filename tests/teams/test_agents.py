"""An agent that is a container, and images that go through a registry."""

import io
import json
import shutil
import subprocess
import tarfile

import pytest
import requests

from crossload.util.folders import remove
from servers import free_port, serving
from support import ROOT, containers, environment_images, in_new_infer, in_new_load

RECIPES = {
    "sound": "",
    "off": in_new_infer("out['y'] += 1"),
    "dies": in_new_load("os.abort()"),
    "hangs": in_new_load("import time; time.sleep(999)"),
    "kills": in_new_load("os.kill(os.getppid(), 9)", "import time; time.sleep(999)"),
    "links": "def save(model, path):\n    os.symlink('/etc/passwd', path + '/model.npz')",
    "litters": in_new_load("os.makedirs('/tmp/a/b'); os.chmod('/tmp/a', 0)"),
    "looks": in_new_load(
        "assert os.statvfs('/in').f_flag & os.ST_RDONLY",
        "assert not os.path.exists('/tmp/a')",
        "assert sorted(os.listdir('/in')) == ['code', 'inputs', 'model']",
    ),
}


def test_an_agent_with_only_the_daemons_socket(new_project, daemon):
    maker, before = new_project("docker", own_locks=True), environment_images(daemon)
    for name in ("harness", "images"):
        shutil.copytree(ROOT / name, maker.root / "source" / name)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, maker.root / "source")
    head = "environments: {agent: {packages: ./source}}\n"
    maker.cases({"a": ""}, {"a": "writers: agent, readers: agent"}, environments=head)
    assert maker("build").status == 0
    (image,) = environment_images(daemon) - before

    project = new_project("docker", own_locks=True).cases(RECIPES, {"hangs": "timeout: 3"})
    expected = project("run")
    remove(project.root / "artifacts")
    socket, volumes = daemon.api._custom_adapter.socket_path, set(daemon.volumes.list())
    agent = daemon.containers.create(
        image,
        ["/opt/env/bin/crossload", "run", "--locked", "--runtime", "docker"],
        working_dir="/agent",
        network_mode="none",
        volumes=[f"{socket}:/var/run/docker.sock"],
    )
    try:
        with tarfile.open(fileobj=(sent := io.BytesIO()), mode="w") as archive:
            archive.add(project.root, "agent")
        agent.put_archive("/", sent.getvalue())
        agent.start()
        status = agent.wait()["StatusCode"]
        print(agent.logs().decode())
        got = b"".join(agent.get_archive("/agent/artifacts/reports/results.json")[0])
    finally:
        agent.remove(force=True)
    with tarfile.open(fileobj=io.BytesIO(got)) as archive:
        cells = json.load(archive.extractfile("results.json"))["cells"]
    assert {cell["id"]: cell["verdict"] for cell in cells} == expected.verdicts
    faults = [cell for cell in cells if cell["verdict"] != "mismatch"]
    assert all(cell["message"] == expected.cells[cell["id"]]["message"] for cell in faults)
    assert (status, expected.verdicts["looks/custom/old/new"]) == (1, "match")
    assert (containers(daemon), set(daemon.volumes.list())) == ([], volumes)


@pytest.fixture
def registry(project):
    if not shutil.which("docker-registry"):
        pytest.skip("Debian's docker-registry is not installed")
    address = f"127.0.0.1:{free_port()}"
    storage = {"filesystem": {"rootdirectory": str(project.root / "data")}}
    settings = {"version": 0.1, "storage": storage, "http": {"addr": address}}
    file = project.write("registry.yml", json.dumps(settings | {"log": {"level": "error"}}))
    with subprocess.Popen(["docker-registry", "serve", file]) as server:
        serving(f"http://{address}/v2/")
        yield address
        server.kill()
    remove(project.root)


def test_push_and_pull_by_the_hash_of_the_lock(new_project, daemon, registry):
    head = "environments: {%s: {packages: [numpy==2.2.6, six==1.12.0]}}\n"
    head += "defaults: {writers: '*', readers: '*'}\n"
    first, second = (
        new_project("docker", own_locks=True).cases({"a": ""}, environments=head % name)
        for name in ("pushed", "pulled")
    )
    before, repository = environment_images(daemon), f"{registry}/team/crossload"
    assert first("build", "--push", "--registry", repository).status == 0
    (tag,) = requests.get(f"http://{registry}/v2/team/crossload/tags/list").json()["tags"]
    assert tag.startswith("linux-")
    (built,) = environment_images(daemon) - before
    daemon.api.remove_image(built)

    assert second("lock").status == 0
    # With no index, it could not be built.
    second.variables |= {"UV_OFFLINE": "true", "CROSSLOAD_REGISTRY": repository}
    run = second("run", "--locked")
    assert (run.status, f"was pulled from {repository}" in run.stderr) == (0, True)
    assert daemon.images.list(repository) == []
