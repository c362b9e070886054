"""Where a worker on a GPU finds the CUDA that is locked with it, and keeps what it compiles."""

import re
from collections.abc import Mapping
from pathlib import Path

from crossload.catalogue.registry import plugins
from crossload.environments.lock import Lock
from crossload.util.folders import cache_folder

# Up to CUDA 12 each of NVIDIA's wheels has a folder of its own. From 13 most share one, and have
# no suffix.
_WHEEL = re.compile(r"nvidia-(?P<part>cu[\w-]+?|nccl|nvjitlink|nvshmem|nvtx)(?P<suffix>-cu\d+)?")
# The most that the driver takes. Its default is too small for a whole framework's kernels.
_KERNEL_BYTES = 4 << 30


def with_cuda(
    variables: Mapping[str, str], prefix: str, lock: Lock, host_libraries: str = ""
) -> dict[str, str]:
    """Add the CUDA of the environment at `prefix` to a worker's variables, which have a PATH.

    Some releases open their libraries by name, and do not look where their own wheels put them.
    """
    folders = _wheel_folders(prefix, lock)
    libraries = [f"{prefix}/lib", *(f"{folder}/lib" for folder in folders.values())]
    # The host's come last: they are for the driver, and may hold another CUDA too.
    search = ":".join(filter(None, dict.fromkeys([*libraries, host_libraries])))
    found = {"LD_LIBRARY_PATH": search, **variables}
    if nvcc := folders.get("cuda-nvcc"):
        found["PATH"] = f"{nvcc}/bin:{found['PATH']}"
        for plugin in plugins().values():
            for name, flag in plugin.nvcc_flags.items():
                found[name] = f"{flag.format(nvcc)} {found.get(name, '')}".strip()
    return found


def kernel_cache(runtime: str, lock: Lock) -> Path:
    """Each runtime and lock has its own, so a container leaves no code for another to run."""
    folder = cache_folder() / "kernels" / f"{runtime}-{lock.digest[:16]}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def with_kernel_cache(variables: Mapping[str, str], folder: Path) -> dict[str, str]:
    """The driver would otherwise keep its kernels in the home folder, which each step empties."""
    return {"CUDA_CACHE_PATH": str(folder), "CUDA_CACHE_MAXSIZE": str(_KERNEL_BYTES), **variables}


def _wheel_folders(prefix: str, lock: Lock) -> dict[str, str]:
    """By the part of CUDA that each wheel holds, such as `cuda-nvcc`."""
    python = ".".join(str(lock.versions["python"]).split(".")[:2])
    top = f"{prefix}/lib/python{python}/site-packages/nvidia"
    major = str(lock.versions.get("nvidia-cuda-runtime")).partition(".")[0]
    wheels = filter(None, (_WHEEL.fullmatch(package.name) for package in lock.pypi))
    return {
        wheel["part"]: f"{top}/{wheel['part'].replace('-', '_')}"
        if wheel["suffix"]
        else f"{top}/cu{major}"
        for wheel in wheels
    }
