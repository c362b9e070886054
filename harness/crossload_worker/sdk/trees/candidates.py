"""The values worth trying in each column: those at and around the splits that it decides."""

from typing import Any, Dict, List, NamedTuple

import numpy as np

from crossload_worker.sdk.trees.front import MIXED, Front

_MOST_SPLITS = 4000
# Frameworks write a split between the missing and all others as a huge threshold.
_HUGE = 1e30


class Slot(NamedTuple):
    """A column, or a mixed feature, with the values that it may be given: the usual in order, and
    then the odd."""

    values: Any
    usual_count: int
    # For each of its features, what each of those values becomes.
    features: Dict[int, Any]


def find_slots(front: Front, random: Any) -> List[Slot]:
    """Give one for each column, and then one for each mixed feature."""
    splits = [
        nodes if len(nodes) <= _MOST_SPLITS else _thin(front, nodes, random)
        for nodes in front.forest.splits_by_feature()
    ]
    solved = front.invert(_computed_aims(front, splits))
    slots = [_of_column(front, place, splits, solved) for place in range(len(front.base))]
    for feature in np.flatnonzero(front.owner == MIXED).tolist():
        edges = np.unique(_aims(front, splits[feature], is_exact=False))
        values = _with_margins((edges[1:] + edges[:-1]) / 2 if len(edges) > 2 else edges, edges)
        slots.append(Slot(values, len(values), {feature: values}))
    return slots


def _thin(front: Front, nodes: Any, random: Any) -> Any:
    by_set = front.forest.has_set[nodes]
    first = np.unique(front.forest.threshold[nodes], return_index=True)[1]
    return np.union1d(random.permutation(nodes[first])[:_MOST_SPLITS], nodes[by_set])


def _computed_aims(front: Front, splits: List[Any]) -> Dict[int, Any]:
    aims = {}
    for feature in np.flatnonzero((front.owner != MIXED) & ~front.is_copy).tolist():
        column = front.table.columns[front.owner[feature]]
        # A row must not change sides for the last bit of a logarithm. A float64 that is cast to
        # the float32 next to a threshold does not, and any other keeps its distance.
        is_safe = column.dtype == "float64" and front.forest.is_narrow[feature]
        if column.choices is None:
            aims[feature] = _aims(front, splits[feature], is_safe, with_threshold=False)
    return aims


def _of_column(front: Front, place: int, splits: List[Any], solved: Dict[int, Any]) -> Slot:
    column, forest = front.table.columns[place], front.forest
    features = np.flatnonzero(front.owner == place).tolist()
    usual = column.choices
    if usual is None:
        own = {feature: splits[feature] for feature in features}
        usual = _numbers(front, place, own, solved.get(place, np.zeros(0)))
    values = np.concatenate([usual, column.odd])
    if column.choices is None and front.is_copy[features].all() and len(front.base) > 200:
        # A sweep for each of so many columns would take long, and tell next to nothing.
        found = np.repeat(values[:, None], len(features), axis=1)
        taken = ~np.isnan(values) | forest.takes_missing.all()
    else:
        found, taken = front.sweep(place, values)
        found = found[:, features]
    found = np.where(forest.is_narrow[features], found.astype("float32"), found)[taken]
    return Slot(values[taken], int(taken[: len(usual)].sum()), dict(zip(features, found.T)))


def _numbers(front: Front, place: int, splits: Dict[int, Any], solved: Any) -> Any:
    column, forest = front.table.columns[place], front.forest
    found = [solved]
    for feature, nodes in splits.items():
        if front.is_copy[feature]:
            found.append(_aims(front, nodes, is_exact=True))
            if column.dtype != "float64":
                found.append(_aims(front, nodes, is_exact=False))
    values = np.concatenate(found)
    if not len(values):
        values = np.append(column.seen[:64], front.base[place])
    elif not any(forest.has_set[nodes].all() for nodes in splits.values()):
        values = _with_margins(values, values)
    if column.dtype.kind != "f":
        values = np.concatenate([np.floor(values), np.ceil(values)])
    return np.unique(column.fit(values[~np.isnan(values)]))


def _aims(front: Front, nodes: Any, is_exact: bool, with_threshold: bool = True) -> Any:
    """Give a feature's values on both sides of each split, and each of its categories."""
    forest = front.forest
    members = {value for node in nodes[forest.has_set[nodes]] for value in forest.sets[node]}
    if members:
        # Those that no split names, and one that the model cannot know.
        members.update(range(int(min(max(members), 1000)) + 2))
    nodes = nodes[~forest.has_set[nodes] & (abs(forest.threshold[nodes]) < _HUGE)]
    exact, floor = forest.threshold[nodes], forest.floor(nodes)
    if not len(nodes):
        sides = []
    elif is_exact:
        dtype = "float32" if forest.is_narrow[forest.feature[nodes[0]]] else "float64"
        above = np.nextafter(floor.astype(dtype), np.array(np.inf, dtype))
        sides = [floor, above, exact] if with_threshold else [floor, above]
    else:
        gap = 1e-5 * np.maximum(abs(exact), max(np.median(abs(exact)), 1e-3))
        sides = [exact - gap, exact + gap]
    return np.unique(np.concatenate([np.array(sorted(members), float), *sides]))


def _with_margins(values: Any, edges: Any) -> Any:
    """Add a value well beyond each end, and zero if it lies between them."""
    if not len(edges):
        return np.zeros(1)
    low, high = edges.min(), edges.max()
    margin = max((high - low) / 8, abs(high) / 8, 1e-3)
    # What has always been positive may have to be.
    beyond = [low / 2 if 0 < low < 2 * margin else low - margin, high + margin]
    return np.unique(np.concatenate([values, beyond, [0.0] if low < 0 < high else []]))
