"""All of a model's trees as one table of nodes: where rows go, and where any could."""

import copy
from typing import Any, Dict, Iterator, List, Optional, Sequence, Set, Tuple

import numpy as np

from crossload_worker.sdk.trees.nodes import Ensemble

# Pairs of a row and a tree that are walked at once.
_CHUNK = 1 << 18


class Forest:
    """Nodes are numbered across all the trees, and so are the features that some split uses."""

    def __init__(self, ensembles: Sequence[Ensemble]) -> None:
        self.ensembles = ensembles
        trees = [tree for ensemble in ensembles for tree in ensemble.trees]
        sizes = [len(tree.left) for tree in trees]
        self.roots = np.cumsum([0, *sizes[:-1]])

        def join(field: str, dtype: Any) -> Any:
            own = (getattr(tree, field) for tree in trees)
            filled = [np.zeros(n) if part is None else part for part, n in zip(own, sizes)]
            return np.concatenate(filled).astype(dtype)

        self.is_leaf = join("left", int) < 0
        self.left = join("left", int) + np.repeat(self.roots, sizes)
        self.right = join("right", int) + np.repeat(self.roots, sizes)
        self.threshold = join("threshold", float)
        self.missing_left = join("missing_left", bool)
        self.zero_is_missing = join("zero_is_missing", bool)
        self.doubtful = join("doubtful", bool)
        self.feature = join("feature", int)
        self.splits = np.flatnonzero(~self.is_leaf)
        self.parent = np.full(len(self.left), -1, int)
        self.parent[self.left[self.splits]] = self.parent[self.right[self.splits]] = self.splits
        self.sets = {
            int(root + node): set(map(float, members))
            for root, tree in zip(self.roots, trees)
            for node, members in (tree.sets or {}).items()
        }
        self._number_features()
        self._index_sets()

    def _number_features(self) -> None:
        self._used: List[Any] = []
        start = 0
        for ensemble in self.ensembles:
            end = start + sum(len(tree.left) for tree in ensemble.trees)
            nodes = start + np.flatnonzero(~self.is_leaf[start:end])
            used, numbers = np.unique(self.feature[nodes], return_inverse=True)
            self.feature[nodes] = numbers + sum(map(len, self._used))
            self._used.append(used)
            start = end
        counts = list(map(len, self._used))
        self.width = sum(counts)
        self.is_narrow = np.repeat([e.dtype == "float32" for e in self.ensembles], counts)
        self.takes_missing = np.repeat([e.takes_missing for e in self.ensembles], counts)

    def _index_sets(self) -> None:
        """Give each pair of a node and a member a number, so that many are looked up at once."""
        self.has_set = np.zeros(len(self.left), bool)
        self.has_set[list(self.sets)] = True
        members = sorted({value for own in self.sets.values() for value in own})
        places = {value: place for place, value in enumerate(members)}
        self._members = np.array([*members, np.inf])
        count = len(self._members)
        pairs = [node * count + places[v] for node, own in self.sets.items() for v in own]
        self._pairs = np.array([*sorted(pairs), len(self.left) * count])

    def encode(self, inputs: Any) -> Tuple[Any, Any]:
        """Give the features of some inputs, and for each row whether the trees take it."""
        blocks, taken = [], []
        for ensemble, used in zip(self.ensembles, self._used):
            # A step in front may work in place.
            matrix = ensemble.encode(copy.deepcopy(inputs))
            if hasattr(matrix, "tocsr"):
                block = checked = _to_dense(matrix.tocsr()[:, used], ensemble.absent_is_missing)
            else:
                checked = np.asarray(matrix, float)
                block = checked[:, used]
            refused = abs(checked) > np.finfo("float32").max
            if not ensemble.takes_missing:
                refused |= np.isnan(checked)
            blocks.append(block)
            taken.append(~refused.any(axis=1))
        return np.hstack(blocks), np.all(taken, axis=0)

    def cast(self, features: Any) -> Any:
        return np.where(self.is_narrow, features.astype("float32"), features)

    def goes_left(self, nodes: Any, values: Any) -> Any:
        """For values that have been cast."""
        left = values <= self.threshold[nodes]
        by_set = self.has_set[nodes]
        if by_set.any():
            places = np.searchsorted(self._members[:-1], values)
            pairs = nodes * len(self._members) + places
            is_member = self._pairs[np.searchsorted(self._pairs, pairs)] == pairs
            left = np.where(by_set, is_member & (self._members[places] == values), left)
        missing = np.isnan(values) | (self.zero_is_missing[nodes] & (values == 0))
        return np.where(missing, self.missing_left[nodes], left)

    def apply(self, features: Any) -> Iterator[Any]:
        """Give the leaf of each row in each tree, for a few rows at a time."""
        step = max(1, _CHUNK // len(self.roots))
        for start in range(0, len(features), step):
            values = self.cast(features[start : start + step])
            nodes = np.tile(self.roots, len(values))
            walking = np.flatnonzero(~self.is_leaf[nodes])
            while len(walking):
                at = nodes[walking]
                left = self.goes_left(at, values[walking // len(self.roots), self.feature[at]])
                nodes[walking] = at = np.where(left, self.left[at], self.right[at])
                walking = walking[~self.is_leaf[at]]
            yield nodes.reshape(len(values), -1)

    def floor(self, nodes: Any) -> Any:
        """Give the largest value that goes left at each node, once it has been cast."""
        exact = self.threshold[nodes]
        near = exact.astype("float32")
        near = np.where(near > exact, np.nextafter(near, np.float32(-np.inf)), near)
        return np.where(self.is_narrow[self.feature[nodes]], near, exact)

    def reachable(self) -> Any:
        """Mark the leaves whose paths do not contradict themselves."""
        may_left, may_right = self._open_sides()
        found = np.zeros(len(self.left), bool)
        level = self.roots
        while len(level):
            found[level] = True
            sides = self.left[level[may_left[level]]], self.right[level[may_right[level]]]
            level = np.unique(np.concatenate(sides))
        return found & self.is_leaf & ~self.doubtful

    def _open_sides(self) -> Tuple[Any, Any]:
        """Tell for each split whether the splits above it let a value go left, and right."""
        size, nodes = len(self.left), self.splits
        floor, low, high = np.zeros(size), np.full(size, -np.inf), np.full(size, np.inf)
        floor[nodes] = self.floor(nodes)
        missing = np.zeros(size, bool)
        missing[nodes] = self.takes_missing[self.feature[nodes]]
        child = nodes
        while len(nodes):
            above = self.parent[child]
            nodes, child, above = nodes[above >= 0], child[above >= 0], above[above >= 0]
            same = self.feature[above] == self.feature[nodes]
            own, bound = nodes[same], above[same]
            went_left = self.left[bound] == child[same]
            missing[own] &= went_left == self.missing_left[bound]
            under, over = went_left & ~self.has_set[bound], ~went_left & ~self.has_set[bound]
            high[own[under]] = np.minimum(high[own[under]], floor[bound[under]])
            low[own[over]] = np.maximum(low[own[over]], floor[bound[over]])
            child = above
        left, right = low < np.minimum(high, floor), np.maximum(low, floor) < high
        for node in self.sets:
            left[node], right[node] = self._open_sides_of_set(node)
        left |= missing & self.missing_left
        right |= missing & ~self.missing_left
        return left & ~self.is_leaf, right & ~self.is_leaf

    def _open_sides_of_set(self, node: int) -> Tuple[bool, bool]:
        only: Optional[Set[float]] = None
        barred: Set[float] = set()
        for above, went_left in self.path(node):
            if above in self.sets and self.feature[above] == self.feature[node]:
                if went_left:
                    only = self.sets[above] if only is None else only & self.sets[above]
                else:
                    barred |= self.sets[above]
        own = self.sets[node]
        if only is None:
            return bool(own - barred), True
        return bool((only & own) - barred), bool(only - own - barred)

    def path(self, node: int) -> Iterator[Tuple[int, bool]]:
        """Give the splits above a node, each with whether the way to it is left."""
        above = self.parent.item(node)
        while above >= 0:
            yield above, self.left.item(above) == node
            node, above = above, self.parent.item(above)

    def splits_by_feature(self) -> List[Any]:
        ordered = self.splits[np.argsort(self.feature[self.splits], kind="mergesort")]
        return list(np.split(ordered, np.flatnonzero(np.diff(self.feature[ordered])) + 1))

    def categories(self) -> Dict[Any, Sequence[Any]]:
        return {k: v for each in self.ensembles for k, v in (each.categories or {}).items()}


def _to_dense(matrix: Any, absent_is_missing: bool) -> Any:
    dense = np.full(matrix.shape, np.nan if absent_is_missing else 0.0)
    entries = matrix.tocoo()
    dense[entries.row, entries.col] = entries.data
    return dense
