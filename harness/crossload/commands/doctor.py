"""`crossload doctor`: says what this machine lacks, and how to get it. It builds no environment."""

import shutil
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec

from packaging.requirements import Requirement
from rich.filesize import decimal

from crossload.catalogue import frameworks
from crossload.catalogue.registry import plugins
from crossload.commands.options import project_options, run_options
from crossload.environments import conda, platforms, pypi
from crossload.environments.lock import Lock
from crossload.project.options import ProjectOptions, RunOptions
from crossload.project.project import Project, load_project
from crossload.reports import text
from crossload.runtimes import cuda_support
from crossload.runtimes.gpus import Gpus
from crossload.runtimes.local import try_own_network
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
        "Start the daemon, and join the `docker` group, or set DOCKER_HOST to one that can run "
        "containers. Until then, environments run locally, with no sandbox.",
        needed=options.runtime == "docker",
    )
    yield _Check(
        "GPU",
        lambda: _gpu(options.gpus),
        "CUDA cells need NVIDIA's driver, and in Docker its Container Toolkit.",
        needed=options.gpus.required,
    )
    yield _Check("git", lambda: _program("git"), "Install it, for `ref:`.", needed=False)
    yield _Check(
        "network namespaces",
        _own_network,
        "Only `parameter-server` needs one, outside Docker. Install util-linux and iproute2. From "
        "Ubuntu 24.04, also set the sysctl kernel.apparmor_restrict_unprivileged_userns to 0.",
        needed=False,
    )
    yield _Check("Dask", _dask, "Install crossload[dask], for --scheduler.", needed=False)
    yield _Check("plugins", lambda: ", ".join(plugins()), "Mend or uninstall it.")
    if project.file.exists():
        load = cache(lambda: load_project(project, with_downloads=False))
        yield _Check(display_path(project.file), lambda: _matrix(load()), "Mend it, and ask again.")
        if options.gpus.found:
            with suppress(CrossloadError, OSError):  # The check above has said why.
                yield from _cuda_checks(load(), options.gpus)


def _cuda_checks(project: Project, gpus: Gpus) -> Iterator[_Check]:
    own = (e for e in project.matrix.environments if not e.exists and not e.unavailable)
    for name, environment in {e.lock_name: e for e in own if e.needs_gpu}.items():
        lock = project.locks.current(environment)
        fix = "Update the driver, choose other cards with --gpus, or pin another release."
        if not lock:
            fix = "Run `crossload lock`, which builds nothing, and ask again."
        yield _Check(name, partial(_cuda, lock, gpus), fix, needed=bool(lock))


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
    from crossload.runtimes.base_image import find_base
    from crossload.runtimes.containers import Daemon
    from crossload.runtimes.proof import prove

    daemon = Daemon()
    with translate_errors("no base image can be had"):
        base = find_base(daemon.client, lambda said: print(said, file=sys.stderr))
    prove(daemon, base)
    found = daemon.info
    toolkit = ", with NVIDIA's runtime" if "nvidia" in found.get("Runtimes", {}) else ""
    return f"{found['ServerVersion']}{toolkit}; a container wrote a file"


def _gpu(gpus: Gpus) -> str:
    if not gpus.found:
        raise EnvError(gpus.why_none)
    return ", ".join(f"{gpu.name} with driver {gpu.driver}" for gpu in gpus.found)


def _cuda(lock: Lock | None, gpus: Gpus) -> str:
    """A step may be given any of the GPUs, so each must do."""
    if not lock:
        raise EnvError("it has no current lock to hold the GPU against")
    cards = {gpu: gpus.capabilities.get(gpu.id) for gpu in gpus.found}
    if found := [why for card in cards.items() for why in cuda_support.obstacles(lock, *card)]:
        raise EnvError("; ".join(dict.fromkeys(found)))
    cuda = cuda_support.locked_cuda(lock)
    notes = [f"CUDA {cuda}" if cuda else "its lock does not say which CUDA it has"]
    for gpu, capability in cards.items():
        if not capability:
            notes.append(f"nvidia-smi gives no compute capability for {gpu.name}")
        elif cuda_support.predates(lock, capability):
            notes.append(f"{gpu.name} is newer, and runs only the kernels that ship as PTX")
    return "; ".join(dict.fromkeys(notes))


def _own_network() -> str:
    try_own_network()
    return "this user can make one"


def _program(name: str) -> str:
    if not (path := shutil.which(name)):
        raise EnvError(f"{name} cannot be found")
    return path


def _dask() -> str:
    if not find_spec("distributed"):
        raise EnvError("it is not installed")
    return "it is installed"


def _matrix(project: Project) -> str:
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
