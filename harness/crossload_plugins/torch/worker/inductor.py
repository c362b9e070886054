"""torch.compile's caches of graphs."""

import glob
import os
import sys
from typing import Dict, List, Tuple

from crossload_worker.sdk.hooks import (
    CacheHooks,
)

_OFF = {"TORCHINDUCTOR_FX_GRAPH_CACHE": "0", "TORCHINDUCTOR_AUTOGRAD_CACHE": "0"}
_ON = {
    "TORCHINDUCTOR_FX_GRAPH_CACHE": "1",
    # These would go to the temporary folder, and be made again in a warm run that has a new one.
    "TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS": "0",
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
}


def entries(folder: str, role: str) -> List[str]:
    patterns = (
        os.path.join(glob.escape(folder), kind, "**") for kind in ("fxgraph", "aotautograd")
    )
    found = (path for pattern in patterns for path in glob.glob(pattern, recursive=True))
    return list(filter(os.path.isfile, found))


def count() -> Tuple[int, int]:
    module = sys.modules.get("torch._dynamo.utils")
    counts: Dict[str, int] = module.counters["inductor"] if module else {}
    # A bypass is a graph that is never cached.
    hits, misses, bypasses = (
        counts.get("fxgraph_cache_" + n, 0) for n in ("hit", "miss", "bypass")
    )
    return hits, misses + bypasses


HOOKS = CacheHooks(
    entries=entries, folder="TORCHINDUCTOR_CACHE_DIR", on=_ON, off=_OFF, counters=count
)
