"""Looks into an `interpreter:` or `image:` environment, and keys it by what it holds."""

import os
import shutil
from dataclasses import replace
from pathlib import Path
from string import Template

from crossload.core.matrix import Environment
from crossload.environments import platforms
from crossload.environments.install import LockedEnvironment
from crossload.environments.lock import InspectedEnvironment
from crossload.execution.worker_client import Worker
from crossload.runtimes import Runtimes
from crossload.runtimes.base import Access
from crossload.util.errors import EnvError
from crossload.util.folders import cache_folder, own_files
from crossload.util.hash_cache import cached_file_hashes
from crossload.util.hashing import hash_value
from crossload.util.locking import scratch
from crossload.util.progress import Progress


def inspect(
    environment: Environment, root: Path, runtimes: Runtimes, progress: Progress
) -> InspectedEnvironment:
    if environment.image:
        location = runtimes.images.find(_expand_variables(environment.image), progress)
    else:
        location = _interpreter(_expand_variables(str(environment.interpreter)), root)
    found = InspectedEnvironment(platforms.current().name, "", (), (), location)
    with scratch(cache_folder() / "builds") as work:
        locked = LockedEnvironment(environment, found, root)
        worker = Worker(runtimes.of(environment), locked, work / "worker", Access())
        worker.start()
        worker.stop()
    if environment.image:
        content = hash_value([location, environment.interpreter])
    else:
        content = hash_value([_content(Path(path)) for path in worker.paths])
    packages = {**worker.inventory["packages"], "python": worker.inventory["python"]}
    return replace(found, content=content, packages=packages)


def _expand_variables(text: str) -> str:
    template = Template(text)
    for name in template.get_identifiers():
        if not os.environ.get(name):
            raise EnvError(f"{text} needs the variable {name}, which is not set.")
    return template.safe_substitute(os.environ)


def _interpreter(text: str, root: Path) -> str:
    """Links are not followed: a virtual environment's Python is one."""
    if "/" not in text and (on_path := shutil.which(text)):
        return os.path.abspath(on_path)
    path = Path(os.path.abspath(root / os.path.expanduser(text)))
    path = path / "bin" / "python" if path.is_dir() else path
    if not path.is_file():
        raise EnvError(f"its interpreter, {path}, does not exist.")
    return str(path)


def _content(place: Path) -> dict[str, str]:
    # Where such a folder is in use, it is on the path itself.
    files = own_files(place, lambda name: name not in ("site-packages", "dist-packages"))
    hashes = cached_file_hashes(files if place.is_dir() else [place], str(place))
    return {name[len(str(place)) :]: digest for name, digest in hashes.items()}
