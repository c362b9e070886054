"""An image is the same whether its layer is loaded or built with images/Dockerfile."""

import uuid

import pytest

from crossload.runtimes import layers
from crossload.runtimes.base_image import find_base


@pytest.mark.parametrize("by_dockerfile", [False, True])
def test_a_folder_becomes_a_layer_for_any_user(daemon, project, monkeypatch, by_dockerfile):
    if by_dockerfile:
        monkeypatch.setattr(layers, "_takes_one_layer", lambda _: False)
    program = project.write("env/bin/hello", "#!/bin/sh\nstat -c '%a %u' /opt /opt/env $0")
    program.chmod(0o700)
    (project.root / "env/bin/linked").symlink_to("hello")
    base, name = find_base(daemon, print), f"crossload-test/layer:{uuid.uuid4().hex}"
    layers.add_layer(daemon, base, project.root / "env", name)
    try:
        settings = {"user": 1234, "network_mode": "none", "remove": True}
        said = daemon.containers.run(name, "/opt/env/bin/hello", **settings)
        own, below = (daemon.images.get(n).attrs["RootFS"]["Layers"] for n in (name, base))
        assert (said, own[:-1]) == (b"755 0\n" * 3, below)
    finally:
        daemon.api.remove_image(name)
