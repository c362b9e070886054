"""How long one inference takes."""

import statistics
import time
from typing import Any, Callable, List

_WARM_UP = 3
_FEWEST = 5
_MOST = 1000
_SECONDS = 1.0


def latency(call: Callable[[], Any]) -> float:
    for _ in range(_WARM_UP):
        call()
    taken: List[float] = []
    while len(taken) < _FEWEST or (len(taken) < _MOST and sum(taken) < _SECONDS):
        started = time.perf_counter()
        call()
        taken.append(time.perf_counter() - started)
    return statistics.median(taken)
