"""Trains a small booster, on labels that its objective accepts."""

import re
from typing import Any, Dict, List

import numpy as np
import xgboost

_ROWS = 120
_ROUNDS = 6
_GROUPS = [20] * 6
_USUAL = {"objective": "reg:squarederror", "max_depth": 3, "nthread": 1, "seed": 0}
# What an objective cannot go without.
_REQUIRED: Dict[str, Dict[str, Any]] = {
    "multi:softmax": {"num_class": 3},
    "multi:softprob": {"num_class": 3},
    "reg:expectileerror": {"expectile_alpha": 0.3},
    "reg:quantileerror": {"quantile_alpha": 0.3},
}


def objectives() -> List[str]:
    """XGBoost lists them only when it is asked for one that it lacks."""
    try:
        booster({"objective": "unknown"})
    except xgboost.core.XGBoostError as error:
        found = re.findall(r"Objective candidate: (\S+)", str(error))
        if not found:
            raise
    return sorted(found)


def rows(count: int, seed: int) -> Any:
    """Four columns of numbers, one with gaps, and one of categories' codes."""
    random = np.random.RandomState(seed)
    found = np.column_stack([random.normal(size=(count, 4)), random.randint(6, size=count)])
    found[::5, 1] = np.nan
    return found.astype("float32")


def matrix(given: Any, has_categories: bool) -> Any:
    if has_categories:
        return xgboost.DMatrix(given, feature_types=[*"qqqqc"], enable_categorical=True)
    return xgboost.DMatrix(given)


def booster(settings: Dict[str, Any], has_categories: bool = False) -> Any:
    parameters = {**_USUAL, **settings}
    objective = parameters["objective"]
    given = rows(_ROWS, 0)
    labels = _labels(given, objective)
    if "multi_strategy" in parameters:
        labels = np.column_stack([labels, given[:, 2]])
    data = matrix(given, has_categories)
    data.set_label(labels)
    if objective.startswith("rank:"):
        data.set_group(_GROUPS)
    if objective == "survival:aft":
        data.set_float_info("label_lower_bound", labels)
        data.set_float_info("label_upper_bound", labels + 1)
    return xgboost.train({**_REQUIRED.get(objective, {}), **parameters}, data, _ROUNDS)


def wrapper(name: str) -> Any:
    model, given = getattr(xgboost, name)(n_estimators=_ROUNDS, n_jobs=1), rows(_ROWS, 0)
    if name.endswith("Ranker"):
        return model.fit(given, _labels(given, "rank:"), group=_GROUPS)
    return model.fit(given, _labels(given, "multi:" if name.endswith("Classifier") else "reg:"))


def _labels(given: Any, objective: str) -> Any:
    """Their mean is far from 0.5, so that a reader that loses the intercept shows it."""
    signal = given[:, 0] + np.where(np.isnan(given[:, 1]), 1, given[:, 1] / 2) + given[:, 4] % 2
    if objective.startswith("multi:"):
        return np.digitize(signal, [0, 1.5])
    if objective.startswith(("binary:", "rank:")) or objective == "reg:logistic":
        return (signal > 1.2).astype(int)
    return np.exp(signal / 3) + 1
