"""XGBoost's boosters. Its scikit-learn wrappers are estimators like any other."""

import re
from functools import partial
from typing import Any, Dict, List, Optional

import numpy as np
import xgboost

from crossload_worker.base import scope
from crossload_worker.sdk import rows, tables
from crossload_worker.sdk.hooks import (
    AdapterHooks,
    unsupported,
)
from crossload_worker.sdk.signatures import Runner, unknown_inputs

_SPLIT = re.compile(r"\[([^\]<]+)<([-+.\de]+)\]")


def owns(model: Any) -> bool:
    return isinstance(model, xgboost.Booster)


def infer(model: Any, inputs: Any) -> Any:
    names = _names(model)
    given = rows.with_categories(rows.arrange(inputs, names))
    if not tables.is_frame(given):
        matrix = xgboost.DMatrix(given, feature_names=names)
    elif any(dtype.name == "category" for dtype in given.dtypes):
        matrix = xgboost.DMatrix(given, enable_categorical=True)
    else:
        matrix = xgboost.DMatrix(given if names else given.values)
    scope.called("predict")
    predictions = model.predict(matrix)
    # Objectives such as multi:softmax give labels, which would hide most changes.
    if np.array_equal(predictions, np.round(predictions)):
        return {"labels": predictions, "scores": model.predict(matrix, output_margin=True)}
    return predictions


def runner(model: Any) -> Runner:
    return Runner(
        partial(infer, model),
        synthesize=lambda random: {"input": rows.between(ranges(model), random)},
    )


def _names(model: Any) -> Optional[List[str]]:
    names = list(model.feature_names or [])
    # Old releases make these up for an array.
    return None if names == [f"f{number}" for number in range(len(names))] else names


def ranges(model: Any) -> List[rows.Range]:
    """Give the range of each feature's splits."""
    splits: Dict[str, List[float]] = {}
    for name, value in _SPLIT.findall("".join(model.get_dump())):
        splits.setdefault(name, []).append(float(value))
    count = (
        model.num_features() if hasattr(model, "num_features") else len(model.feature_names or [])
    )
    if not count:
        raise unknown_inputs()
    names = _names(model) or [f"f{number}" for number in range(count)]
    return [(min(splits[name]), max(splits[name])) if name in splits else None for name in names]


HOOKS = AdapterHooks(
    owns=owns,
    runner=runner,
    ranges=ranges,
    scramble=unsupported("a booster's trees cannot be overwritten"),
)
