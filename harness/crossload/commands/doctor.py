"""`crossload doctor`: says what this machine lacks, and how to get it. It builds nothing."""

import os
import shutil
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec

from packaging.requirements import Requirement
from rich.filesize import decimal

from crossload.catalogue import frameworks
from crossload.catalogue.registry import plugins
from crossload.commands.options import project_options, run_options
from crossload.environments import conda, platforms, pypi
from crossload.project.options import ProjectOptions, RunOptions
from crossload.project.project import load_project
from crossload.reports import text
from crossload.runtimes.gpus import Gpus
from crossload.util.errors import CrossloadError, EnvError, Exit
from crossload.util.folders import cache_folder, display_path
from crossload.util.printable import printable

_LITTLE_DISK = 20 * 10**9


@dataclass(frozen=True)
class _Check:
    name: str
    # Gives what it found, or raises.
    look: Callable[[], str]
    fix: str
    # False if crossload can do without it.
    needed: bool = True


def main(arguments: Namespace) -> Exit:
    status = Exit.OK
    for check in _checks(project_options(arguments), run_options(arguments)):
        try:
            print(printable(f"ok       {check.name}: {check.look()}"), flush=True)
        except (CrossloadError, OSError) as error:
            said = text.shorten(text.headline(str(error)), 300)
            print(f"{'MISSING' if check.needed else 'absent':<8} {check.name}: {said}")
            print(f"         {check.fix}", flush=True)
            status = Exit.NO_ANSWER if check.needed else status
    return status


def _checks(project: ProjectOptions, options: RunOptions) -> Iterator[_Check]:
    network = 'See "Company networks" in docs/environments.md, for a proxy, a mirror or a CA.'
    yield _Check("platform", lambda: platforms.current().name, "Use Linux, macOS or WSL 2.")
    yield _Check("cache", _cache, "Set CROSSLOAD_CACHE to a folder that you can write to.")
    yield _Check("disk", _disk, "Run `crossload clean`, or set CROSSLOAD_CACHE.", needed=False)
    yield _Check("PyPI", _pypi, network)
    yield _Check("conda-forge", _conda, network)
    yield _Check(
        "Docker",
        _docker,
        "Start the daemon, and join the `docker` group or set DOCKER_HOST. Until then, "
        "environments run locally, with no sandbox.",
        needed=options.runtime == "docker",
    )
    yield _Check(
        "GPU",
        lambda: _gpu(options.gpus),
        "CUDA cells need NVIDIA's driver, and in Docker its Container Toolkit.",
        needed=options.gpus.required,
    )
    yield _Check("git", lambda: _programs("git"), "Install it, for `ref:`.", needed=False)
    yield _Check(
        "network namespaces",
        lambda: _programs("unshare", "ip"),
        "Install util-linux and iproute2, to run `parameter-server` outside Docker.",
        needed=False,
    )
    yield _Check("Dask", _dask, "Install crossload[dask], for --scheduler.", needed=False)
    yield _Check("plugins", lambda: ", ".join(plugins()), "Mend or uninstall it.")
    if project.file.exists():
        yield _Check(
            display_path(project.file), lambda: _matrix(project), "Mend it, and ask again."
        )


def _cache() -> str:
    cache_folder().mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=cache_folder()).close()
    return str(cache_folder())


def _disk() -> str:
    free = shutil.disk_usage(cache_folder()).free
    if free < _LITTLE_DISK:
        raise EnvError(f"{decimal(free)} is free, and one framework's release can take 2 to 8 GB")
    return f"{decimal(free)} is free"


def _pypi() -> str:
    index = pypi.Index(platforms.current(), cache_folder())
    if not (found := index.wheels([Requirement("numpy")], frameworks.DEFAULT_PYTHON)):
        raise EnvError("the index has no numpy")
    return f"it has numpy {found[0].package.version}"


def _conda() -> str:
    return f"it has {len(conda.versions('python', platforms.current()))} releases of Python"


def _docker() -> str:
    if sys.platform != "linux":
        raise EnvError("images can be built only on Linux")
    from crossload.runtimes.attached import translate_errors
    from crossload.runtimes.containers import Daemon

    client = Daemon().client
    with translate_errors("the daemon does not answer"):
        found = client.info()
    toolkit = ", with NVIDIA's runtime" if "nvidia" in found.get("Runtimes", {}) else ""
    return f"{found['ServerVersion']}{toolkit}"


def _gpu(gpus: Gpus) -> str:
    if not gpus.found:
        raise EnvError(gpus.why_none)
    return ", ".join(f"{gpu.name} with driver {gpu.driver}" for gpu in gpus.found)


def _programs(*names: str) -> str:
    path = f"{os.environ.get('PATH', '')}:/usr/sbin:/sbin"
    if lacking := [name for name in names if not shutil.which(name, path=path)]:
        raise EnvError(f"{' and '.join(lacking)} cannot be found")
    return ", ".join(str(shutil.which(name, path=path)) for name in names)


def _dask() -> str:
    if not find_spec("distributed"):
        raise EnvError("it is not installed")
    return "it is installed"


def _matrix(options: ProjectOptions) -> str:
    project = load_project(options, with_downloads=False)
    if project.bucket:
        next(iter(project.bucket.keys("")), None)
    own = {
        e.lock_name: e for e in project.matrix.environments if not e.exists and not e.unavailable
    }
    stale = [name for name, environment in own.items() if not project.locks.current(environment)]
    locks = f"`crossload lock` would lock {', '.join(stale)}" if stale else "its locks are current"
    unlisted = sum(not case.is_listed for case in project.matrix.cases)
    more = f", and {unlisted} cases that were not fetched" if unlisted else ""
    return f"{len(project.planned)} cells{more}; {locks}"
