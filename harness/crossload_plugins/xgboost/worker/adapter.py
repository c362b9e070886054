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
_CATEGORY_SPLIT = re.compile(r"\[([^\]<]+):\{([\d,]+)\}\]")


def owns(model: Any) -> bool:
    return isinstance(model, xgboost.Booster)


def rows_for(model: Any, inputs: Any) -> Any:
    """The columns that it knows, with categories where it has them."""
    names = _names(model)
    kinds = zip(names or [], getattr(model, "feature_types", None) or [])
    given = rows.arrange(inputs, names)
    typed = rows.with_categories(given, declared=[name for name, kind in kinds if kind == "c"])
    if has_categories(typed):
        _check_codes(model, given, typed)
    return typed


def takes_frame(model: Any, given: Any) -> bool:
    """One that was fitted on an array refuses a frame's names."""
    return tables.is_frame(given) and bool(_names(model) or has_categories(given))


def has_categories(given: Any) -> bool:
    return tables.is_frame(given) and any(dtype.name == "category" for dtype in given.dtypes)


def as_matrix(model: Any, inputs: Any) -> Any:
    given = rows_for(model, inputs)
    if has_categories(given):
        return xgboost.DMatrix(given, enable_categorical=True)
    if not tables.is_frame(given):
        return xgboost.DMatrix(given, feature_names=_names(model))
    return xgboost.DMatrix(given if takes_frame(model, given) else given.values)


def _check_codes(model: Any, given: Any, typed: Any) -> None:
    """Before 3.1 a model keeps no categories, and trusts the codes that it is given."""
    if hasattr(model, "get_categories") and not model.get_categories().empty():
        return
    used: Dict[str, int] = {}
    for name, codes in _CATEGORY_SPLIT.findall("".join(model.get_dump())):
        used[name] = max(used.get(name, 0), *map(int, codes.split(",")))
    made = [n for n in typed if typed[n].dtype.name == "category" != given[n].dtype.name]
    short = [name for name in made if len(typed[name].cat.categories) <= used.get(name, 0)]
    if short:
        scope.weaken(
            f"the inputs lack some categories of {scope.listing(short)} and `columns` lists none, "
            "which shifts their codes"
        )


def infer(model: Any, inputs: Any) -> Any:
    matrix = as_matrix(model, inputs)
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
        arrange=partial(rows_for, model),
        arguments=lambda inputs: ([as_matrix(model, inputs)], {}),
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
