"""The default matrix in Docker, with no image and no cache, against the first release's."""

import gzip
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import docker

from built import own_base
from crossload.util.folders import remove
from first_release import check_out
from timing import ROOT, Cost, command, disk_use


def measure(folder: Path) -> Iterator[str]:
    remove(work := folder / "work")
    own, own_size = _from_nothing(ROOT, work, dict(os.environ))
    files = _distinct_files(work / "cache")
    remove(work)
    old, old_size = _from_nothing(folder / "0.1.0", work, check_out(folder / "0.1.0"))
    remove(work)
    yield f"{own.seconds / old.seconds:.2f} of 0.1.0's time ({own} against {old})"
    yield f"{own_size / old_size:.2f} of its disk ({own_size >> 20} MiB against {old_size >> 20})"
    libraries = {content: path for content, path in files.items() if ".so" in path}
    for name, found in (("file", files), ("shared library", libraries)):
        size = sum(size for size, _ in found)
        yield f"one copy of each distinct {name} takes {size / old_size:.2f} ({size >> 20} MiB)"


def _from_nothing(project: Path, work: Path, variables: dict[str, str]) -> tuple[Cost, int]:
    client = docker.from_env()
    with own_base(client) as base:
        before = client.df()["LayersSize"]
        flags = ["--locked", "--runtime=docker", "--artifacts", work / "artifacts"]
        variables = {**variables, **base, "CROSSLOAD_CACHE": str(work / "cache")}
        program = sys.executable, "-m", "crossload"
        os.sync()
        cost = command(*program, "run", *flags, cwd=project, variables=variables)
        size = client.df()["LayersSize"] - before + disk_use(work)
    return Cost(cost.seconds), size


def _distinct_files(cache: Path) -> dict[tuple[int, str], str]:
    """Give a path for each size and hash in the images, which is the least that sharing leaves."""
    records = (gzip.decompress(path.read_bytes()) for path in cache.glob("images/1/*"))
    return {
        (size, digest): path
        for record in records
        for files in json.loads(record.splitlines()[-1]).values()
        for path, (size, digest) in files.items()
    }
