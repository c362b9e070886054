"""Reads a booster's trees, and the categories that it keeps."""

import copy
import json
from typing import Any, Dict, List, Optional, Tuple

import numpy as np
import xgboost

from crossload_worker.sdk.trees.nodes import Split, Tree, flatten, just_below


def read(model: Any) -> Tuple[List[Tree], Dict[int, List[Any]]]:
    """Give the trees, and from 3.1 on the categories of each feature that has some."""
    if tuple(map(int, xgboost.__version__.split(".")[:2])) < (1, 6):
        return _from_dump(model), {}
    booster = json.loads(model.save_raw("json").decode())["learner"]["gradient_booster"]
    saved = booster.get("gbtree", booster)["model"]
    coded = enumerate(saved.get("cats", {}).get("enc", []))
    categories = {place: _categories(own) for place, own in coded if own["values"]}
    return [_from_json(tree) for tree in saved.get("trees", [])], categories


def _categories(saved: Dict[str, Any]) -> List[Any]:
    if "offsets" not in saved:
        return list(saved["values"])
    text, offsets = bytes(value & 255 for value in saved["values"]), saved["offsets"]
    spans = (slice(*offsets[place : place + 2]) for place in range(len(offsets) - 1))
    return [text[span].decode(errors="replace") for span in spans]


def _from_json(tree: Dict[str, Any]) -> Tree:
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    missing_left = np.array(tree["default_left"], bool)
    spans = zip(*(tree.get(f"categories_{key}", []) for key in ("nodes", "segments", "sizes")))
    sets = {node: tree["categories"][start : start + size] for node, start, size in spans}
    # XGBoost sends a split's own categories to the right.
    turned = [node for node in sets if left[node] >= 0]
    left[turned], right[turned] = right[turned], left[turned]
    missing_left[turned] = ~missing_left[turned]
    # What was pruned stays in the file, with a feature that does not exist.
    feature = np.array(tree["split_indices"])
    left[feature >= 2**31 - 1] = -1
    threshold = just_below(tree["split_conditions"])
    return Tree(feature, threshold, left, right, missing_left, {n: sets[n] for n in turned})


def _from_dump(model: Any) -> List[Tree]:
    """A dump rounds the thresholds of whole numbers, unless it is told that there are none."""
    if "".join(model.get_dump()[:1]).startswith("bias:"):
        return []
    plain = copy.copy(model)
    kinds = list(getattr(model, "feature_types", None) or [])
    plain.feature_types = plain.feature_names = None
    if "c" in kinds:
        plain.feature_names = [f"f{number}" for number in range(len(kinds))]
        plain.feature_types = [kind if kind == "c" else "q" for kind in kinds]
    return [flatten(json.loads(text), _read_node) for text in plain.get_dump(dump_format="json")]


def _read_node(node: Dict[str, Any]) -> Optional[Split]:
    if "children" not in node:
        return None
    children = {child["nodeid"]: child for child in node["children"]}
    feature, condition = int(str(node["split"]).lstrip("f")), node["split_condition"]
    ways = children[node["yes"]], children[node["no"]], node["missing"] == node["yes"]
    if isinstance(condition, list):
        return Split(feature, 0.0, *ways, members=condition)
    return Split(feature, float(just_below(condition)), *ways)
