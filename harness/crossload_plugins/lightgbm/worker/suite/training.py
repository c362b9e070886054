"""Trains a small booster, on labels that its objective accepts."""

from typing import Any, Dict

import lightgbm
import numpy as np

_ROWS = 120
_ROUNDS = 6
_GROUPS = [20] * 6
_USUAL = {"objective": "regression", "min_data_in_leaf": 5, "num_threads": 1, "verbose": -1}
_RANKING = ("lambdarank", "rank_xendcg")
_MULTICLASS = ("multiclass", "multiclassova")
# LightGBM cannot list them.
OBJECTIVES = (
    *("regression", "regression_l1", "huber", "fair", "poisson", "quantile", "mape", "gamma"),
    *("tweedie", "binary", "cross_entropy", "cross_entropy_lambda", *_MULTICLASS, *_RANKING),
)


def rows(count: int, seed: int) -> Any:
    """Four columns of numbers, one with gaps and one with zeros, and one of categories' codes."""
    random = np.random.RandomState(seed)
    found = np.column_stack([random.normal(size=(count, 4)), random.randint(6, size=count)])
    found[::5, 1] = np.nan
    found[::7, 0] = 0
    return found


def booster(settings: Dict[str, Any]) -> Any:
    parameters = {**_USUAL, **settings}
    objective = parameters["objective"]
    if objective in _MULTICLASS:
        parameters["num_class"] = 3
    given = rows(_ROWS, 0)
    data = lightgbm.Dataset(
        given,
        _labels(given, objective),
        group=_GROUPS if objective in _RANKING else None,
        categorical_feature=parameters.pop("categorical_feature", "auto"),
    )
    return lightgbm.train(parameters, data, _ROUNDS)


def wrapper(name: str) -> Any:
    model = getattr(lightgbm, name)(n_estimators=_ROUNDS, min_child_samples=5, n_jobs=1, verbose=-1)
    given = rows(_ROWS, 0)
    if name.endswith("Ranker"):
        return model.fit(given, _labels(given, "lambdarank"), group=_GROUPS)
    objective = "multiclass" if name.endswith("Classifier") else "regression"
    return model.fit(given, _labels(given, objective))


def _labels(given: Any, objective: Any) -> Any:
    signal = given[:, 0] + np.where(np.isnan(given[:, 1]), 1, given[:, 1] / 2) + given[:, 4] % 2
    if objective in (*_MULTICLASS, *_RANKING):
        return np.digitize(signal, [0, 1.5])
    if objective.startswith(("binary", "cross_entropy")):
        return (signal > 1.2).astype(int)
    return np.exp(signal / 3) + 1
