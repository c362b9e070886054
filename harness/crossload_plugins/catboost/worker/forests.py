"""Reads a model's trees, most of which are oblivious: all of a level's nodes split alike."""

import json
import os
import tempfile
from functools import partial
from typing import Any, Dict, List, Optional, Sequence

import numpy as np

from crossload_worker.sdk.trees.nodes import Ensemble, Split, Tree, flatten


def read(model: Any) -> Ensemble:
    """It takes what `predict` takes."""
    if model.get_cat_feature_indices() or model.get_text_feature_indices():
        return _from_leaf_indexes(model)
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "model.json")
        model.save_model(path, format="json")
        with open(path, encoding="utf-8") as file:
            saved = json.load(file)
    features = {each["feature_index"]: each for each in saved["features_info"]["float_features"]}
    trees = [flatten(root, partial(_read_node, features)) for root in saved.get("trees", [])]
    for tree in saved.get("oblivious_trees", []):
        trees.append(_oblivious([_read_split(features, split) for split in tree["splits"] or []]))
    return Ensemble(trees, lambda given: given)


def _read_split(features: Dict[int, Any], split: Dict[str, Any]) -> Split:
    feature = features[split["float_feature_index"]]
    missing_left = feature.get("nan_value_treatment") != "AsTrue"
    border = float(np.float32(split["border"]))
    # The border that parts the missing from all others is the lowest float32.
    border = -np.inf if border <= np.finfo("float32").min else border
    return Split(feature["flat_feature_index"], border, None, None, missing_left)


def _read_node(features: Dict[int, Any], node: Dict[str, Any]) -> Optional[Split]:
    if "split" not in node:
        return None
    return _read_split(features, node["split"])._replace(left=node["left"], right=node["right"])


def _oblivious(splits: Sequence[Split]) -> Tree:
    """The first split gives the lowest bit of a leaf's index, so it is the last on a path."""
    levels = [*reversed(splits), Split(0, 0.0, None, None, False)]
    widths = 2 ** np.arange(len(levels))
    nodes = np.arange(widths.sum())
    return Tree(
        np.repeat([split.feature for split in levels], widths),
        np.repeat([split.threshold for split in levels], widths),
        np.where(nodes < widths[-1] - 1, 2 * nodes + 1, -1),
        2 * nodes + 2,
        np.repeat([split.missing_left for split in levels], widths),
    )


def _from_leaf_indexes(model: Any) -> Ensemble:
    """Splits on categories and words are by hashes and statistics that only CatBoost can compute.

    So each bit of a leaf's index is taken as a feature. Which of their combinations can occur is
    unknown, except for the leaves that had rows in training.
    """
    counts = model.get_tree_leaf_counts().tolist()
    weights = np.split(model.get_leaf_weights(), np.cumsum(counts)[:-1])
    trees: List[Tree] = []
    owners: List[int] = []
    shifts: List[int] = []
    for number, (count, own) in enumerate(zip(counts, weights)):
        depth = (count - 1).bit_length()
        tree = _oblivious([Split(len(owners) + n, 0.5, None, None, False) for n in range(depth)])
        doubtful = np.ones(len(tree.left), bool)
        doubtful[2**depth - 1 + np.flatnonzero(own)] = False
        trees.append(tree._replace(doubtful=doubtful))
        owners += [number] * depth
        shifts += range(depth)

    def encode(given: Any) -> Any:
        return model.calc_leaf_indexes(given)[:, owners] >> np.array(shifts, "uint32") & 1

    borders = {place: np.float32(own) for place, own in model.get_borders().items() if own}
    sides = {place: _both_sides(own) for place, own in borders.items()}
    names = model.feature_names_
    known = {key: own for place, own in sides.items() for key in (place, names[place])}
    return Ensemble(trees, encode, categories=known)


def _both_sides(borders: Any) -> Any:
    borders = borders[abs(borders) < np.finfo("float32").max]
    above = np.nextafter(borders, np.float32(np.inf))
    # A column of whole numbers rounds both of those the same way.
    return np.concatenate([borders, above, np.floor(borders), np.ceil(borders)])
