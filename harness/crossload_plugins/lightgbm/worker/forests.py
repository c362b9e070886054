"""Reads a booster's trees, and codes rows as it does."""

from typing import Any, Dict, List, Optional

import numpy as np

from crossload_worker.sdk import tables
from crossload_worker.sdk.trees.nodes import Split, Tree, flatten

# LightGBM takes anything this small for zero.
_ZERO = float(np.float32(1e-35))


def read(model: Any) -> List[Tree]:
    return [flatten(tree["tree_structure"], _read_node) for tree in model.dump_model()["tree_info"]]


def encode(model: Any, given: Any) -> Any:
    if hasattr(given, "tocsr"):
        return given
    if tables.is_frame(given):
        names = [name for name in given if given[name].dtype.name == "category"]
        given = given.copy()
        for name, known in zip(names, model.pandas_categorical or [None] * len(names)):
            column = given[name] if known is None else given[name].cat.set_categories(known)
            given[name] = np.where(column.cat.codes < 0, np.nan, column.cat.codes)
    matrix = np.asarray(given, float)
    return np.where(abs(matrix) <= _ZERO, 0.0, matrix)


def _read_node(node: Dict[str, Any]) -> Optional[Split]:
    if "left_child" not in node:
        return None
    feature, children = node["split_feature"], (node["left_child"], node["right_child"])
    if node["decision_type"] == "==":
        members = list(map(float, str(node["threshold"]).split("||")))
        return Split(feature, 0.0, *children, missing_left=False, members=members)
    threshold, kind = float(node["threshold"]), node.get("missing_type", "None")
    # A feature that had no missing values in training takes one for zero.
    missing_left = threshold >= 0 if kind == "None" else node["default_left"]
    return Split(feature, threshold, *children, missing_left, zero_is_missing=kind == "Zero")
