"""How long one inference takes, and how much memory."""

import resource
import statistics
import sys
import time
from typing import Any, Callable, List

_WARM_UP = 3
_FEWEST = 5
_MOST = 1000
_SECONDS = 0.3
# A slow model is neither warmed up nor repeated past this.
_PATIENCE = 3.0


def latency(call: Callable[[], Any]) -> float:
    _repeat(call, _WARM_UP, _WARM_UP)
    return statistics.median(_repeat(call, _FEWEST, _MOST))


def peak_bytes() -> int:
    """This process's, with the framework that it was forked with."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def _repeat(call: Callable[[], Any], fewest: int, most: int) -> List[float]:
    taken: List[float] = []
    while len(taken) < most and sum(taken) < (_PATIENCE if len(taken) < fewest else _SECONDS):
        started = time.perf_counter()
        call()
        taken.append(time.perf_counter() - started)
    return taken
