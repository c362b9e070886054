"""Trees in one form, whichever framework grew them."""

from typing import Any, Callable, Dict, List, NamedTuple, Optional, Sequence

import numpy as np


class Tree(NamedTuple):
    """Arrays with an entry for each node, the root first. A leaf's `left` is negative."""

    feature: Any
    # A value up to and including it goes left.
    threshold: Any
    left: Any
    right: Any
    missing_left: Any
    # For each node that splits by category, the values that go left.
    sets: Optional[Dict[int, Sequence[float]]] = None
    zero_is_missing: Any = None
    # Leaves that count only once a row has reached them, as it is unknown whether any can.
    doubtful: Any = None


class Split(NamedTuple):
    """A node of a tree that is given as nested objects."""

    feature: int
    threshold: float
    left: Any
    right: Any
    missing_left: bool
    members: Optional[Sequence[float]] = None
    zero_is_missing: bool = False


class Ensemble(NamedTuple):
    """Trees that split on the same features."""

    trees: List[Tree]
    # Turns a batch of inputs into the matrix of features, which may be sparse.
    encode: Callable[[Any], Any]
    # What a feature is cast to before it is compared.
    dtype: str = "float32"
    takes_missing: bool = True
    # What a sparse matrix leaves out is missing, and not zero.
    absent_is_missing: bool = False
    # The only values that some columns take, by the column's name or number.
    categories: Optional[Dict[Any, Any]] = None

    def behind(self, front: Callable[[Any], Any]) -> "Ensemble":
        return self._replace(encode=lambda inputs: self.encode(front(inputs)))


def flatten(root: Any, read: Callable[[Any], Optional[Split]]) -> Tree:
    """Number nested nodes. `read` gives None for a leaf."""
    nodes = [root]
    entries = []
    sets = {}
    for number, node in enumerate(nodes):
        split = read(node)
        if split is None:
            entries.append((0, 0.0, -1, -1, False, False))
            continue
        if split.members is not None:
            sets[number] = split.members
        left, flags = len(nodes), (split.missing_left, split.zero_is_missing)
        entries.append((split.feature, split.threshold, left, left + 1, *flags))
        nodes.extend((split.left, split.right))
    feature, threshold, lefts, rights, missing_left, zero = map(np.array, zip(*entries))
    return Tree(feature, threshold, lefts, rights, missing_left, sets, zero)


def just_below(threshold: Any, dtype: str = "float32") -> Any:
    """Turn the threshold of a `<` into that of a `<=`."""
    values = np.asarray(threshold, dtype)
    return np.nextafter(values, np.array(-np.inf, dtype)).astype(float)
