"""LightGBM's boosters. Its scikit-learn wrappers are estimators like any other."""

import re
from functools import partial
from typing import Any, List

import lightgbm

from crossload_worker.base import scope
from crossload_worker.sdk import rows
from crossload_worker.sdk.hooks import (
    AdapterHooks,
    unsupported,
)
from crossload_worker.sdk.signatures import Runner


def owns(model: Any) -> bool:
    return isinstance(model, lightgbm.Booster)


def infer(model: Any, inputs: Any) -> Any:
    """For a classifier these are the probabilities."""
    names = model.feature_name()
    given = rows.arrange(inputs, None if names[0] == "Column_0" else names)
    scope.called("predict")
    return model.predict(rows.with_categories(given, getattr(model, "pandas_categorical", None)))


def runner(model: Any) -> Runner:
    return Runner(
        partial(infer, model),
        synthesize=lambda random: {"input": rows.between(ranges(model), random)},
    )


def ranges(model: Any) -> List[rows.Range]:
    """Give the range of each feature that it was trained on."""
    # Each is [low:high], or a list of category codes, or none.
    (line,) = re.findall("^feature_infos=(.*)", model.model_to_string(), re.MULTILINE)
    seen = [list(map(float, re.findall(r"-?\d[^:\]]*", info))) for info in line.split()]
    return [(min(values), max(values)) if values else None for values in seen]


HOOKS = AdapterHooks(
    owns=owns,
    runner=runner,
    ranges=ranges,
    scramble=unsupported("a booster's trees cannot be overwritten"),
)
