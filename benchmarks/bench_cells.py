"""Forty small Keras cells in one image that is built already."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import docker
import numpy as np

from built import locked
from crossload.execution.worker_client import all_variables
from crossload.runtimes.base_image import find_base
from crossload.runtimes.image import find_image
from crossload.runtimes.layers import PREFIX
from timing import CROSSLOAD, ROOT, against, call, command, in_turns

CELLS, JOBS, VERSION = 40, 2, "2.22.0"
READ = """
import sys
import keras
import numpy as np

for name in sys.argv[1:]:
    model = keras.saving.load_model(f"/models/{name}/model/model.keras", compile=False)
    outputs = model(np.load(f"/models/{name}/inputs/0.npy"), training=False)
    np.save(f"/out/{name.partition('/')[0]}.npy", outputs)
"""


def measure(folder: Path) -> Iterator[str]:
    shutil.copytree(ROOT / "images", folder / "images", dirs_exist_ok=True)
    recipe = str(ROOT / "cases" / "keras_convnet.py")
    matrix = {
        "environments": {"tensorflow": {"versions": VERSION}},
        "defaults": {"recipe": recipe, "formats": "keras", "writers": "*", "readers": "*"},
        "cases": {f"case-{number}": {"seed": number} for number in range(CELLS)},
    }
    (folder / "matrix.yaml").write_text(json.dumps(matrix))
    run = partial(command, CROSSLOAD, "run", "--locked", "--runtime=docker", "-j", JOBS, cwd=folder)
    run()

    client, (environment,) = docker.from_env(), locked(f"tensorflow-{VERSION}")
    image = str(find_image(client, environment, find_base(client, print)))
    models, out = folder / "artifacts" / "models", folder / "out"
    names = [str(path.relative_to(models)) for path in models.glob("*/*/*/*")]
    out.mkdir(exist_ok=True)

    def in_one_container(names: Sequence[str]) -> None:
        client.containers.run(
            image,
            [f"{PREFIX}/bin/python", "-c", READ, *names],
            volumes=[f"{models}:/models:ro", f"{out}:/out"],
            environment=all_variables(environment.environment) | {"HOME": "/tmp"},
            user=os.getuid(),
            network_mode="none",
            remove=True,
        )
        for name in names:
            actual = np.load(out / f"{name.partition('/')[0]}.npy")
            np.testing.assert_allclose(actual, np.load(models / name / "outputs/0.npy"), 1e-5, 1e-5)

    with ThreadPoolExecutor(JOBS) as threads:
        apart = call(lambda: list(threads.map(in_one_container, ([name] for name in names))))
    together = partial(call, partial(in_one_container, names))
    own, alone = in_turns(3, partial(run, "--fresh"), together)
    yield against(own, apart, "a container for each cell")
    yield against(own, alone, "one process for all")
