"""MindSpore's cache of graphs, which says what it did only in the log."""

import glob
import os
from typing import List

from crossload_worker.sdk.hooks import (
    CacheHooks,
)

_HIT = (b"Use the compilation cache and execute the backend actions only",)
_MISS = (
    b"Check the consistency of dependency files hash failed",
    b"Failed to load the compilation cache file",
)

_ROLES = {"scheduler": "MS_SCHED", "server": "MS_PSERVER", "worker": "MS_WORKER"}
# The step has a network of its own, so the port is free.
_CLUSTER = {
    "MS_SCHED_HOST": "127.0.0.1",
    "MS_SCHED_PORT": "8118",
    "MS_SCHED_NUM": "1",
    "MS_SERVER_NUM": "1",
    "MS_WORKER_NUM": "1",
}


def entries(folder: str, role: str) -> List[str]:
    name = _ROLES.get(role, "") + "compile_cache_*.mindir"
    return glob.glob(os.path.join(glob.escape(folder), "rank_*", "graph_cache", name))


HOOKS = CacheHooks(
    entries=entries,
    folder="MS_COMPILER_CACHE_PATH",
    on={"MS_COMPILER_CACHE_ENABLE": "1", "GLOG_v": "2"},
    off={"MS_COMPILER_CACHE_ENABLE": "0"},
    hit=_HIT,
    miss=_MISS,
    roles={role: dict(_CLUSTER, MS_ROLE=name) for role, name in _ROLES.items()},
)
