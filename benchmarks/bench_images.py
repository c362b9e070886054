"""The default matrix's three ONNX Runtime images, against a Dockerfile with pip for each.

Each side starts with Python in an image, as `FROM python:3.11-slim` would give it, and with no
package downloaded.
"""

import os
import shutil
import ssl
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import docker

from built import locked
from crossload.environments.install import LockedEnvironment
from crossload.runtimes.base_image import find_base
from crossload.runtimes.image import find_image, first_layer
from crossload.runtimes.layers import PREFIX
from crossload.util import network
from timing import CROSSLOAD, ROOT, Cost, against, call, command

JOBS, NAMES = 2, [f"onnxruntime-{version}" for version in ("1.14.1", "1.20.1", "1.32.0")]
DOCKERFILE = """
FROM {parent} AS python
RUN {prefix}/bin/python -m ensurepip

FROM python
ARG PIP_INDEX_URL
COPY requirements.txt ca.pem /tmp/
RUN {prefix}/bin/python -m pip install --no-cache-dir --cert /tmp/ca.pem -r /tmp/requirements.txt
"""


def measure(folder: Path) -> Iterator[str]:
    client, environments = docker.from_env(), locked(*NAMES)
    base = find_base(client, print)
    flags = ["--locked", "--runtime=docker", "-j", JOBS, *(f"--reader={name}" for name in NAMES)]
    command(CROSSLOAD, "build", *flags, cwd=ROOT)

    def size(image: str) -> int:
        return int(client.images.get(image).attrs["Size"])

    def own_images() -> list[str]:
        return [str(find_image(client, one, base)) for one in environments]

    def build(one: LockedEnvironment, target: str | None = None) -> str:
        index = {name: os.environ[name] for name in ["PIP_INDEX_URL"] if name in os.environ}
        context = _context(folder / one.environment.name, one, first_layer(one, base))
        image, _ = client.images.build(
            path=str(context), target=target, network_mode="host", forcerm=True, buildargs=index
        )
        return str(image.id)

    for image in own_images():
        client.api.remove_image(image)
    own = command(CROSSLOAD, "build", *flags, cwd=ROOT)
    own_size = sum(map(size, own_images())) - sum(size(first_layer(e, base)) for e in environments)

    pythons, images = [build(one, "python") for one in environments], list[str]()
    with ThreadPoolExecutor(JOBS) as threads:
        pip = call(lambda: images.extend(threads.map(build, environments)))
    pip_size = sum(map(size, images)) - sum(map(size, pythons))
    for image in images:
        client.api.remove_image(image)
    yield against(Cost(own.seconds), pip, "pip")
    yield f"{own_size / pip_size:.2f}x the disk ({own_size >> 20} MiB against {pip_size >> 20})"


def _context(folder: Path, one: LockedEnvironment, parent: str) -> Path:
    folder.mkdir(exist_ok=True)
    (folder / "Dockerfile").write_text(DOCKERFILE.format(parent=parent, prefix=PREFIX))
    pins = (f"{package.name}=={package.version}\n" for package in one.lock.pypi)
    (folder / "requirements.txt").write_text("".join(pins))
    shutil.copy(network.ca_bundle() or ssl.get_default_verify_paths().cafile, folder / "ca.pem")
    return folder
