"""The default matrix in Docker, with no image and no cache, against the first release's.

It also measures the least time and disk that images of these locks leave to any builder.
"""

import gzip
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

import docker

from built import own_base
from crossload.util.folders import remove
from first_release import check_out
from timing import ROOT, Cost, command, disk_use

# Every environment but those for CUDA, whose names end in a letter.
ON_THE_CPU = "--writer=*", "--reader=*[0-9]"


def measure(folder: Path) -> Iterator[str]:
    client = docker.from_env()
    remove(work := folder / "work")
    with own_base(client) as base:
        crossload = partial(_crossload, ROOT, work, {**os.environ, **base})
        before = _daemons_seconds()
        own, own_size = _from_nothing(client, crossload, work)
        least = {"the daemon": _daemons_seconds() - before}
        files = _distinct_files(work / "cache")
        remove(work / "artifacts")
        least["the cells"] = _busy_seconds(crossload, "run", "--runtime=docker")
    remove(work)
    least["unpacking"] = _busy_seconds(crossload, "build", "--runtime=local", *ON_THE_CPU)
    least["bytecode"] = _busy_seconds(_compile_each_file_once, work / "cache" / "environments")
    remove(work)
    with own_base(client) as base:
        variables = {**check_out(folder / "0.1.0"), **base}
        first = partial(_crossload, folder / "0.1.0", work, variables)
        old, old_size = _from_nothing(client, first, work)
    remove(work)

    yield f"{own.seconds / old.seconds:.2f} of 0.1.0's time ({own} against {old})"
    shares = {name: seconds / (os.cpu_count() or 1) for name, seconds in least.items()}
    parts = ", ".join(f"{name} {seconds:.0f} s" for name, seconds in shares.items())
    yield f"these fill every core for {sum(shares.values()) / old.seconds:.2f} of it: {parts}"
    yield f"{own_size / old_size:.2f} of its disk ({own_size >> 20} MiB against {old_size >> 20})"
    libraries = {content: path for content, path in files.items() if ".so" in path}
    for name, found in (("file", files), ("shared library", libraries)):
        size = sum(size for size, _ in found)
        yield f"one copy of each distinct {name} takes {size / old_size:.2f} ({size >> 20} MiB)"


def _crossload(project: Path, work: Path, variables: Mapping[str, str], *arguments: str) -> Cost:
    os.sync()
    program = sys.executable, "-m", "crossload"
    flags = "--locked", "--artifacts", work / "artifacts"
    variables = {**variables, "CROSSLOAD_CACHE": str(work / "cache")}
    return command(*program, *arguments, *flags, cwd=project, variables=variables)


def _from_nothing(
    client: docker.DockerClient, crossload: Callable[..., Cost], work: Path
) -> tuple[Cost, int]:
    before = client.df()["LayersSize"]
    cost = crossload("run", "--runtime=docker")
    return Cost(cost.seconds), client.df()["LayersSize"] - before + disk_use(work)


def _compile_each_file_once(environments: Path) -> None:
    """Once for each Python, but for tests. A file that environments share has one inode."""
    seen: set[tuple[str, int]] = set()
    for site in environments.glob("*/lib/python3.*/site-packages"):
        if not site.parent.is_symlink():
            found = (path for path in site.rglob("*.py") if not {"test", "tests"} & set(path.parts))
            files = {(site.parent.name, path.stat().st_ino): str(path) for path in found}
            listed = "\n".join(files[key] for key in files.keys() - seen)
            seen |= files.keys()
            python = site.parents[2] / "bin" / "python"
            compiler = [str(python), "-m", "compileall", "-qq", "-i", "-"]
            subprocess.run(compiler, input=listed.encode(), capture_output=True)


def _busy_seconds(function: Callable[..., object], *arguments: object) -> float:
    """The processor time that the whole machine spends on a call."""

    def so_far() -> float:
        user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
        return (user + nice + system) / os.sysconf("SC_CLK_TCK")

    os.sync()
    before = so_far()
    function(*arguments)
    return so_far() - before


def _daemons_seconds() -> float:
    """The processor time of dockerd so far, with the children that unpack its layers."""
    pid = int(subprocess.check_output(["pgrep", "--oldest", "--exact", "dockerd"]))
    ticks = Path(f"/proc/{pid}/stat").read_text().split()[13:17]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def _distinct_files(cache: Path) -> dict[tuple[int, str], str]:
    """Give a path for each size and hash in the images."""
    records = (gzip.decompress(path.read_bytes()) for path in cache.glob("images/1/*"))
    return {
        (size, digest): path
        for record in records
        for files in json.loads(record.splitlines()[-1]).values()
        for path, (size, digest) in files.items()
    }
