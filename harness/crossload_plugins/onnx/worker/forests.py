"""Reads the TreeEnsemble operators of a session's graph, and the encoders in front of them."""

import mmap
from functools import partial
from typing import Any, Callable, Dict, Iterator, List, Optional, Sequence, Tuple

import numpy as np

from crossload_plugins.onnx.worker.nodes import Node, read_nodes, with_outputs
from crossload_worker.sdk.signatures import Input, fit
from crossload_worker.sdk.trees.nodes import Ensemble, Split, Tree, flatten, just_below

# In the order in which TreeEnsemble numbers them.
_MODES = ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ", "MEMBER")


def source_with_trees(session: Any) -> Optional[bytes]:
    """Give a session's model if it may have trees. A network's file is not loaded again."""
    path = getattr(session, "_model_path", None)
    if not path:
        model = getattr(session, "_model_bytes", None) or b""
        return model if b"TreeEnsemble" in model else None
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        return mapped[:] if mapped.find(b"TreeEnsemble") >= 0 else None


def read(model: bytes, signature: List[Input], start: Callable[[bytes], Any]) -> Iterator[Ensemble]:
    """`start` makes a session. Each ensemble's features are taken as an output of the graph."""
    nodes = read_nodes(model)
    found = [node for node in nodes if node.operator.startswith("TreeEnsemble")]
    fed = {wanted.name for wanted in signature}
    inner = sorted({node.inputs[0] for node in found} - fed)
    session: Any = start(with_outputs(model, inner)) if inner else None
    outputs = session.get_outputs() if inner else []
    is_double = {each.name: each.type == "tensor(double)" for each in outputs}
    is_double.update({wanted.name: wanted.dtype == "float64" for wanted in signature})

    def encode(name: str, inputs: Any) -> Any:
        feed = fit(inputs, signature)
        feed = {n: v.astype(object) if v.dtype.kind == "U" else v for n, v in feed.items()}
        return np.atleast_2d(feed[name] if name in fed else session.run([name], feed)[0])

    for node in found:
        dtype = "float64" if is_double[node.inputs[0]] else "float32"
        trees = (_of_ensemble if node.operator == "TreeEnsemble" else _of_first_form)(node, dtype)
        known = _categories(nodes, signature)
        yield Ensemble(trees, partial(encode, node.inputs[0]), dtype, categories=known)


def _split(
    mode: str, feature: int, values: Any, true: Any, false: Any, missing_is_true: bool, dtype: str
) -> Split:
    if mode in ("EQ", "MEMBER"):
        return Split(feature, 0.0, true, false, missing_is_true, values)
    if mode == "NEQ":
        return Split(feature, 0.0, false, true, False, values)
    threshold = float(just_below(values[0], dtype)) if mode in ("LT", "GTE") else values[0]
    if mode in ("LEQ", "LT"):
        return Split(feature, threshold, true, false, missing_is_true)
    return Split(feature, threshold, false, true, not missing_is_true)


def _link(splits: Dict[Any, Split], root: Any) -> Tree:
    """A set of categories may be written as a chain of equalities that share one branch."""

    def read_node(key: Any) -> Optional[Split]:
        split = splits.get(key)
        while split and split.members is not None and split.right in splits:
            other = splits[split.right]
            if other.members is None or (other.feature, other.left) != (split.feature, split.left):
                break
            missing_left = split.missing_left or other.missing_left
            members = [*split.members, *other.members]
            split = other._replace(members=members, missing_left=missing_left)
        return split

    return flatten(root, read_node)


def _of_first_form(node: Node, dtype: str) -> List[Tree]:
    """TreeEnsembleClassifier and TreeEnsembleRegressor."""
    keys = ("treeids", "nodeids", "featureids", "truenodeids", "falsenodeids")
    modes, thresholds = node.strings("nodes_modes"), node.numbers("nodes_values").tolist()
    missing = node.integers("nodes_missing_value_tracks_true") or [0] * len(modes)
    roots: Dict[int, Any] = {}
    splits = {}
    for place, entry in enumerate(zip(*(node.integers(f"nodes_{key}") for key in keys))):
        tree, own, feature, true, false = entry
        roots.setdefault(tree, (tree, own))
        if modes[place] != "LEAF":
            mode, value = modes[place][len("BRANCH_") :], [thresholds[place]]
            ways = (tree, true), (tree, false), bool(missing[place])
            splits[tree, own] = _split(mode, feature, value, *ways, dtype)
    return [_link(splits, root) for root in roots.values()]


def _of_ensemble(node: Node, dtype: str) -> List[Tree]:
    keys = ("featureids", "trueleafs", "truenodeids", "falseleafs", "falsenodeids")
    modes, thresholds = node.numbers("nodes_modes"), node.numbers("nodes_splits").tolist()
    missing = node.integers("nodes_missing_value_tracks_true") or [0] * len(modes)
    members = iter(node.numbers("membership_values").tolist())
    splits = {}
    for place, entry in enumerate(zip(*(node.integers(f"nodes_{key}") for key in keys))):
        mode = _MODES[modes[place]]
        values = _until_nan(members) if mode == "MEMBER" else [thresholds[place]]
        ways = entry[1:3], entry[3:5], bool(missing[place])
        splits[0, place] = _split(mode, entry[0], values, *ways, dtype)
    return [_link(splits, (0, root)) for root in node.integers("tree_roots")]


def _until_nan(values: Iterator[float]) -> List[float]:
    found = []
    for value in values:
        if value != value:
            break
        found.append(value)
    return found


def _categories(nodes: List[Node], signature: List[Input]) -> Dict[Any, Sequence[Any]]:
    """Give each encoder's categories to the column that feeds it, by the column's number."""
    sources: Dict[str, Tuple[int, ...]] = {}
    count = 0
    for wanted in signature:
        width = int(np.prod([size or 1 for size in (wanted.shape or [])[1:]]))
        sources[wanted.name], count = tuple(range(count, count + width)), count + width
    encoders: Dict[Tuple[int, ...], List[Sequence[Any]]] = {}
    for node in nodes:
        own = tuple(dict.fromkeys(place for name in node.inputs for place in sources.get(name, ())))
        sources.update(dict.fromkeys(node.outputs, own))
        known: Sequence[Any] = node.strings("cats_strings") or node.strings("keys_strings")
        if node.operator == "OneHotEncoder":
            known = known or node.integers("cats_int64s")
        if known:
            encoders.setdefault(own, []).append(known)
    found: Dict[Any, Sequence[Any]] = {}
    for places, lists in encoders.items():
        # Columns that were joined are taken apart in the same order.
        if len(places) == len(lists):
            found.update(zip(places, lists))
        else:
            texts = [value for known in lists for value in known if isinstance(value, str)]
            found.update({place: texts for place in places if place not in found})
    return found
