"""An image is the same whatever it is built on, and whether by loading or by images/Dockerfile."""

import uuid

import pytest

from crossload import cli, config
from crossload.environments.install import LockedEnvironment
from crossload.environments.locks import LockStore
from crossload.runtimes import image_builder, layers
from crossload.runtimes.base_image import find_base
from crossload.runtimes.image import find_image
from support import write_wheel

LIST = "cd /opt/env; find . -printf '%y %m %p %l\\n' | sort; cat lib/*1/site-packages/changed/*.py"


@pytest.mark.parametrize("by_dockerfile", [False, True])
def test_a_folder_becomes_a_layer_for_any_user(daemon, project, monkeypatch, by_dockerfile):
    if by_dockerfile:
        monkeypatch.setattr(layers, "_takes_one_layer", lambda _: False)
    program = project.write("env/bin/hello", "#!/bin/sh\nstat -c '%a %u' /opt /opt/env $0")
    program.chmod(0o700)
    (project.root / "env/bin/linked").symlink_to("hello")
    base, name = find_base(daemon, print), f"crossload-test/layer:{uuid.uuid4().hex}"
    layers.add_layer(daemon, base, project.root / "env", name, ["bin/hello", "bin/linked"])
    try:
        settings = {"user": 1234, "network_mode": "none", "remove": True}
        said = daemon.containers.run(name, "/opt/env/bin/hello", **settings)
        own, below = (daemon.images.get(n).attrs["RootFS"]["Layers"] for n in (name, base))
        assert (said, own[:-1]) == (b"755 0\n" * 3, below)
    finally:
        daemon.api.remove_image(name)


@pytest.mark.parametrize("by_dockerfile", [False, pytest.param(True, marks=pytest.mark.thorough)])
def test_one_change_is_one_small_layer_and_leaves_no_trace_of_the_old(
    daemon, new_project, monkeypatch, by_dockerfile
):
    if by_dockerfile:
        monkeypatch.setattr(layers, "_takes_one_layer", lambda _: False)
    project = new_project("docker", own_locks=True)
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("CROSSLOAD_CACHE", project.variables["CROSSLOAD_CACHE"])
    # So that no image of another test is nearer.
    shared = write_wheel(project, "shared", 1, {"space/shared.py": f"# {uuid.uuid4()}" * 999})
    old = [
        write_wheel(project, "changed", 1, {"changed/a.py": "1", "changed/deep/dropped.py": ""}),
        write_wheel(project, "removed", 1, {"removed/a.py": "", "space/removed.py": ""}),
    ]
    new = [write_wheel(project, "changed", 2, {"changed/a.py": "2"})]
    sides = {"old": old, "new": new}
    stanzas = {
        n: {"python": "3.11", "packages": ["numpy==2.2.6", shared, *p]} for n, p in sides.items()
    }
    head = f"environments: {stanzas}\ndefaults: {{writers: old, readers: new}}\n"
    project.cases({"a": ""}, environments=head)
    base = find_base(daemon, print)

    def build(number, *flags):
        assert cli.main(["build", "--runtime=docker", *flags]) == 0
        environment = config.load(project.root / "matrix.yaml").environments[number]
        lock = LockStore(project.root).current(environment)
        locked = LockedEnvironment(environment, lock, project.root)
        return locked, daemon.images.get(find_image(daemon, locked, base))

    def files(image):
        return daemon.containers.run(image, ["sh", "-c", LIST], network_mode="none", remove=True)

    _, first = build(0, "--writer=old")
    locked, second = build(1, "--reader=new")
    below, above = (image.attrs["RootFS"]["Layers"] for image in (first, second))
    assert above[: len(below)] == below
    assert second.attrs["Size"] - first.attrs["Size"] < 20_000
    assert (b"dropped.py" in files(first), layers.HIDES in second.labels) == (True, True)

    # As it is built for a registry.
    image_builder.build(
        daemon, locked, base, name := f"crossload-test/whole:{uuid.uuid4().hex}", False
    )
    try:
        whole = daemon.images.get(name)
        assert below[-1] not in whole.attrs["RootFS"]["Layers"]
        assert layers.HIDES not in whole.labels
        assert files(second).splitlines() == files(name).splitlines()
    finally:
        daemon.api.remove_image(name)


def test_conda_packages_are_added_to_an_image_of_python_alone(new_project, daemon):
    """One is pure Python with a command, and the other a shared library."""
    stanza = {"python": "3.11", "packages": ["numpy==2.2.6"], "conda": ["pygments", "libzip"]}
    recipe = """
    import ctypes, subprocess, pygments
    ctypes.CDLL(sys.prefix + "/lib/libzip.so")
    assert pygments.__version__.encode() in subprocess.check_output(["pygmentize", "-V"])
    """
    head = f"environments: {{e: {stanza}}}\ndefaults: {{writers: e, readers: e}}\n"
    run = new_project("docker", own_locks=True).cases({"a": recipe}, environments=head)("run")
    assert run.verdicts == {"a/custom/e/e": "match"}, run
