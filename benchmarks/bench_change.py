"""An environment that differs from one that is built by one small package."""

import json
import os
import sys
from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path

import docker
from uv import find_uv_bin

from built import own_base
from crossload.util.folders import remove
from timing import CROSSLOAD, Cost, against, command, disk_use, in_turns

COMMON = ["scikit-learn==1.5.2", "pandas==2.2.3"]
CHANGES = [f"idna==3.{minor}" for minor in (4, 5, 6, 7, 8, 9)]
PYTHON = "{}.{}".format(*sys.version_info)


def measure(folder: Path) -> Iterator[str]:
    remove(cache := folder / "cache")
    (folder / "recipe.py").touch()
    packages = [[*COMMON, pin] for pin in CHANGES]
    matrix = {
        "environments": {
            f"e{n}": {"python": PYTHON, "packages": p} for n, p in enumerate(packages)
        },
        "cases": {"a": {"recipe": "recipe.py", "writers": "*", "readers": "*"}},
    }
    (folder / "matrix.yaml").write_text(json.dumps(matrix))
    variables = {**os.environ, "CROSSLOAD_CACHE": str(cache), "UV_CACHE_DIR": str(cache / "uv")}
    command(CROSSLOAD, "lock", cwd=folder, variables=variables)
    yield from _images(folder, variables)
    yield from _folders(folder, variables, packages)


def _images(folder: Path, variables: dict[str, str]) -> Iterator[str]:
    client = docker.from_env()
    with own_base(client) as base:

        def build(number: int) -> tuple[Cost, int]:
            before = client.df()["LayersSize"]
            flags = ["--locked", "--runtime=docker", f"--reader=e{number}"]
            cost = command(CROSSLOAD, "build", *flags, cwd=folder, variables=variables | base)
            return Cost(cost.seconds), client.df()["LayersSize"] - before

        (first, whole), *later = map(build, range(4))
    second, size = sorted(later)[1]
    yield f"image: {second.seconds / first.seconds:.2f} of the first one's time ({second}, {first})"
    yield f"image: {size / whole:.4f} of its disk ({size >> 10} KiB, {whole >> 20} MiB)"


def _folders(folder: Path, variables: dict[str, str], packages: list[list[str]]) -> Iterator[str]:
    """uv has its locks made beforehand too."""
    run = partial(command, cwd=folder, variables=variables)
    uv = [find_uv_bin(), f"--python={Path(sys.base_prefix, 'bin', 'python3')}"]
    for number, pins in enumerate(packages):
        (project := folder / f"e{number}").mkdir(exist_ok=True)
        remove(project / ".venv")
        head = f'[project]\nname = "a"\nversion = "1"\nrequires-python = "=={PYTHON}.*"\n'
        (project / "pyproject.toml").write_text(f"{head}dependencies = {pins}\n")
        run(uv[0], "lock", uv[1], "--project", project)
    numbers = {name: count() for name in ("own", "beside", "in place")}

    def own() -> Cost:
        reader = f"--reader=e{next(numbers['own'])}"
        return Cost(run(CROSSLOAD, "build", "--locked", "--runtime=local", reader).seconds)

    def sync(how: str) -> Cost:
        target = {"UV_PROJECT_ENVIRONMENT": str(folder / "cache" / "one")}
        given = variables | (target if how == "in place" else {})
        project = f"--project=e{next(numbers[how])}"
        return Cost(run(uv[0], "sync", uv[1], "--frozen", project, variables=given).seconds)

    def idle() -> Cost:
        return Cost(run(CROSSLOAD, "build", "--locked", "--runtime=local", "--reader=e0").seconds)

    contenders = own, idle, partial(sync, "in place"), partial(sync, "beside")
    in_turns(1, *contenders)
    before = disk_use(folder / "cache")
    built, nothing, in_place, beside = in_turns(len(packages) - 1, *contenders)
    each = (disk_use(folder / "cache") - before) // (len(packages) - 1)
    yield f"local: {against(built, in_place, 'uv sync')}, and {each >> 20} MiB"
    yield f"local, with nothing to build: {against(nothing, in_place, 'uv sync')}"
    alone = Cost(built.seconds - nothing.seconds)
    yield f"local, the build alone: {against(alone, in_place, 'uv sync')}"
    yield f"local, the build alone: {against(alone, beside, 'uv sync of a second environment')}"
