"""XGBoost's boosters. Its scikit-learn wrappers are estimators like any other."""

import json
import re
from functools import partial
from typing import Any, Dict, List, Optional

import numpy as np
import xgboost

from crossload_plugins.xgboost.worker import forests
from crossload_worker.base import scope
from crossload_worker.sdk import rows, tables
from crossload_worker.sdk.hooks import (
    AdapterHooks,
    unsupported,
)
from crossload_worker.sdk.signatures import Runner, unknown_inputs
from crossload_worker.sdk.trees.coverage import Coverage
from crossload_worker.sdk.trees.nodes import Ensemble
from crossload_worker.sdk.trees.probes import Probes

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
    coverage = Coverage(partial(_ensembles, model))
    return Runner(
        partial(infer, model),
        synthesize=partial(_synthesize, model),
        probes=Probes(coverage, partial(_synthesize, model), partial(infer, model)),
        coverage=coverage,
        arrange=partial(rows_for, model),
        arguments=lambda inputs: ([as_matrix(model, inputs)], {}),
    )


def _names(model: Any) -> Optional[List[str]]:
    names = list(model.feature_names or [])
    # Old releases make these up for an array.
    return None if names == [f"f{number}" for number in range(len(names))] else names


def _ensembles(model: Any) -> List[Ensemble]:
    trees, known = forests.read(model)
    names = _names(model)
    named = {names[place]: own for place, own in known.items() if names}
    encode = partial(_encode, model, known)
    return [Ensemble(trees, encode, absent_is_missing=True, categories=named)]


def _encode(model: Any, known: Dict[int, List[Any]], inputs: Any) -> Any:
    given = rows_for(model, inputs)
    if not has_categories(given):
        return given
    columns = []
    for place, (_, column) in enumerate(given.items()):
        if column.dtype.name != "category":
            columns.append(np.asarray(column, float))
            continue
        if place in known and not set(column.cat.categories) <= set(known[place]):
            raise ValueError("XGBoost refuses a category that it was not trained on.")
        codes = (column.cat.set_categories(known[place]) if place in known else column).cat.codes
        columns.append(np.where(codes < 0, np.nan, codes))
    return np.column_stack(columns)


def _count_features(model: Any) -> int:
    if hasattr(model, "num_features"):
        count = model.num_features()
    elif hasattr(model, "save_config"):
        count = json.loads(model.save_config())["learner"]["learner_model_param"]["num_feature"]
    else:  # The first binary format has it after the base score.
        count = int.from_bytes(model.save_raw()[4:8], "little")
    if not int(count):
        raise unknown_inputs()
    return int(count)


def _synthesize(model: Any, random: Any) -> Any:
    count = _count_features(model)
    kinds = getattr(model, "feature_types", None) or []
    if not (_names(model) and "c" in kinds):
        return rows.draw(count, random)
    trees, known = forests.read(model)
    codes = {place: 1 for place, kind in enumerate(kinds) if kind == "c"}
    for tree in trees:
        for node, members in (tree.sets or {}).items():
            codes[tree.feature[node]] = max(codes[tree.feature[node]], int(max(members)) + 2)
    names = model.feature_names
    lists = {names[place]: known.get(place) or list(range(n)) for place, n in codes.items()}
    return rows.draw(count, random, names, lists)


HOOKS = AdapterHooks(
    owns=owns,
    runner=runner,
    scramble=unsupported("a booster's trees cannot be overwritten"),
)
