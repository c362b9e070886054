"""Finds the trees that an estimator predicts with, and the steps in front of them."""

from functools import partial
from typing import Any, Dict, Iterator, List, Sequence

import numpy as np

from crossload_plugins.sklearn.worker.categories import fitted
from crossload_worker.sdk import adapters, tables
from crossload_worker.sdk.trees.coverage import ensembles_of
from crossload_worker.sdk.trees.nodes import Ensemble, Tree

# Where a wrapper keeps the one estimator that it hands its rows to.
_INNER = ("best_estimator_", "regressor_", "estimator_", "base_estimator_")


def find(model: Any) -> Iterator[Ensemble]:
    """Each takes what the estimator takes."""
    booster = fitted(model, "_Booster")
    if hasattr(model, "steps"):
        yield from _of_pipeline([step for _, step in model.steps])
    elif booster is not None or adapters.owner(model):
        own = ensembles_of(adapters.runner(model if booster is None else booster))
        yield from (ensemble.behind(partial(_as_inputs, model)) for ensemble in own)
    elif fitted(model, "_predictors") is not None:
        yield _of_histograms(model)
    elif _is_tree(model):
        yield _of_trees(model, [_read(model.tree_)])
    elif fitted(model, "estimators_") is not None:
        yield from _of_members(model)
    elif fitted(model, "calibrated_classifiers_") is not None:
        for each in model.calibrated_classifiers_:
            yield from find(each.estimator if hasattr(each, "estimator") else each.base_estimator)
    elif type(model).__name__ == "FrozenEstimator":
        yield from find(model.estimator)
    elif hasattr(model, "predict"):
        inner = [part for part in map(partial(fitted, model), _INNER) if part is not None]
        for ensemble in find(inner[0]) if inner else ():
            yield ensemble.behind(model.transform) if hasattr(model, "support_") else ensemble


def _is_tree(model: Any) -> bool:
    return hasattr(fitted(model, "tree_"), "children_left")


def _as_inputs(model: Any, rows: Any) -> Any:
    missing = getattr(model, "missing", None)
    if missing is not None and missing == missing and not hasattr(rows, "tocsr"):
        is_frame = tables.is_frame(rows)
        rows = rows.mask(rows == missing) if is_frame else np.where(rows == missing, np.nan, rows)
    return rows if tables.is_frame(rows) else {"input": rows}


def _of_pipeline(steps: List[Any]) -> Iterator[Ensemble]:
    for number, step in enumerate(steps):
        # Samplers act only in training.
        front = [each for each in steps[:number] if hasattr(each, "transform")]
        # The trees of an earlier step have mostly just chosen features.
        if number == len(steps) - 1 or type(step).__name__ == "RandomTreesEmbedding":
            for ensemble in find(step):
                known = (ensemble.categories or {}).items()
                named = {key: own for key, own in known if isinstance(key, str) or not front}
                yield ensemble.behind(partial(_transform, front))._replace(categories=named)


def _transform(steps: List[Any], rows: Any) -> Any:
    for step in steps:
        rows = step.transform(rows)
    return rows


def _of_members(model: Any) -> Iterator[Ensemble]:
    members = model.estimators_
    members = list(members.ravel() if isinstance(members, np.ndarray) else members)
    subsets = fitted(model, "estimators_features_") or [None] * len(members)
    if hasattr(model, "order_"):  # A chain's later members take the earlier ones' answers too.
        members = members[:1]
    trees = [_read(m.tree_, subset) for m, subset in zip(members, subsets) if _is_tree(m)]
    if trees:
        yield _of_trees(model, trees)
    for member, subset in zip(members, subsets):
        for ensemble in () if _is_tree(member) else find(member):
            yield ensemble if subset is None else ensemble.behind(partial(_select, subset))
    for ensemble in find(model.final_estimator_) if hasattr(model, "final_estimator_") else ():
        yield ensemble.behind(model.transform)


def _select(columns: Any, rows: Any) -> Any:
    return (rows.tocsr() if hasattr(rows, "tocsr") else np.asarray(rows))[:, columns]


def _read(tree: Any, subset: Any = None) -> Tree:
    feature = tree.feature if subset is None else np.asarray(subset)[np.maximum(tree.feature, 0)]
    missing_left = getattr(tree, "missing_go_to_left", None)
    return Tree(feature, tree.threshold, tree.children_left, tree.children_right, missing_left)


def _of_trees(model: Any, trees: List[Tree]) -> Ensemble:
    """Which estimators take NaN varies with the release, so this one is asked."""
    width = fitted(model, "n_features_in_") or fitted(model, "n_features_")
    try:
        (getattr(model, "predict", None) or model.transform)(np.full((1, width), np.nan))
    except Exception:
        return Ensemble(trees, lambda rows: rows, takes_missing=False)
    return Ensemble(trees, lambda rows: rows)


def _of_histograms(model: Any) -> Ensemble:
    trees = [_read_predictor(each) for iteration in model._predictors for each in iteration]
    flags = fitted(model, "is_categorical_")
    places = [] if flags is None else np.flatnonzero(flags).tolist()
    # From 1.4 on it codes the categories itself, and moves their columns to the front.
    coder = fitted(model, "_preprocessor")
    if coder is None:
        known = {place: model._bin_mapper.bin_thresholds_[place] for place in places}
        encode = partial(_without_unknown, dict(known))
    else:
        known = dict(zip(places, coder.named_transformers_["encoder"].categories_))
        encode = partial(model._preprocess_X, reset=False)
    names = fitted(model, "feature_names_in_")
    categories = {place if names is None else names[place]: own for place, own in known.items()}
    return Ensemble(trees, encode, "float64", categories=categories)


def _without_unknown(known: Dict[int, Any], rows: Any) -> Any:
    matrix = np.array(rows, float)
    for place, own in known.items():
        matrix[~np.isin(matrix[:, place], own), place] = np.nan
    return matrix


def _read_predictor(predictor: Any) -> Tree:
    nodes = predictor.nodes
    fields = nodes.dtype.names
    sets: Dict[int, Sequence[float]] = {}
    for node in np.flatnonzero(nodes["is_categorical"]) if "is_categorical" in fields else ():
        words = predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]].tolist()
        sets[int(node)] = [
            code for code in range(32 * len(words)) if words[code // 32] >> code % 32 & 1
        ]
    return Tree(
        nodes["feature_idx"],
        nodes["num_threshold" if "num_threshold" in fields else "threshold"],
        np.where(nodes["is_leaf"], -1, nodes["left"].astype(int)),
        nodes["right"],
        nodes["missing_go_to_left"] if "missing_go_to_left" in fields else None,
        sets,
    )
