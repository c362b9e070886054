"""How many of a model's leaves some inputs reach."""

import warnings
from contextlib import contextmanager
from typing import Any, Callable, Iterable, Iterator, List, Optional, Tuple

import numpy as np

from crossload_worker.base import scope
from crossload_worker.sdk import tables
from crossload_worker.sdk.signatures import Runner
from crossload_worker.sdk.trees.forest import Forest
from crossload_worker.sdk.trees.nodes import Ensemble

# Pairs of a row and a tree. Of a batch with more, evenly spaced rows are counted.
_MOST_WALKS = 10_000_000
_ROWS_AT_ONCE = 4096


@contextmanager
def unrecorded() -> Iterator[None]:
    """Keep trial calls out of what the step says that it ran, and out of its warnings."""
    with scope.unrecorded(), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        yield


class Coverage:
    """A runner's `coverage`. The trees are read when they are first needed."""

    def __init__(self, read: Callable[[], Iterable[Ensemble]]) -> None:
        self.read = read
        self._forests: List[Optional[Forest]] = []

    def forest(self) -> Optional[Forest]:
        if not self._forests:
            with unrecorded():
                ensembles = [ensemble for ensemble in self.read() if ensemble.trees]
            self._forests.append(Forest(ensembles) if ensembles else None)
        return self._forests[0]

    def __call__(self, batches: List[Any]) -> Optional[Tuple[str, int, int]]:
        forest = self.forest()
        with unrecorded():
            return None if forest is None else _count(forest, batches)


def ensembles_of(runner: Runner) -> List[Ensemble]:
    """Give the trees of a model that is a part of another."""
    return list(runner.coverage.read()) if isinstance(runner.coverage, Coverage) else []


def _count(forest: Forest, batches: List[Any]) -> Tuple[str, int, int]:
    reached = np.zeros(len(forest.left), bool)
    for batch in batches:
        for piece in _pieces(batch, max(_MOST_WALKS // len(forest.roots), 20_000)):
            for leaves in forest.apply(forest.encode(piece)[0]):
                reached[leaves] = True
    return "leaves", int(reached.sum()), int((reached | forest.reachable()).sum())


def _pieces(batch: Any, most: int) -> Iterator[Any]:
    is_frame = tables.is_frame(batch)
    count = len(batch) if is_frame else len(next(iter(batch.values()), ()))
    chosen = np.linspace(0, count - 1, min(count, most)).round().astype(int)
    # A frame's categories may be coded by those that it holds, so it is not cut up.
    step = most if is_frame else _ROWS_AT_ONCE
    for start in range(0, len(chosen), step):
        rows = chosen[start : start + step]
        yield batch.iloc[rows] if is_frame else {name: v[rows] for name, v in batch.items()}
