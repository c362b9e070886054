"""LightGBM's boosters. Its scikit-learn wrappers are estimators like any other."""

import re
from functools import partial
from typing import Any, Dict, List, Optional, Set

import lightgbm

from crossload_plugins.lightgbm.worker import forests
from crossload_worker.base import scope
from crossload_worker.sdk import rows
from crossload_worker.sdk.hooks import (
    AdapterHooks,
    unsupported,
)
from crossload_worker.sdk.signatures import Runner
from crossload_worker.sdk.trees.coverage import Coverage
from crossload_worker.sdk.trees.nodes import Ensemble
from crossload_worker.sdk.trees.probes import Probes


def owns(model: Any) -> bool:
    return isinstance(model, lightgbm.Booster)


def rows_for(model: Any, inputs: Any) -> Any:
    """The columns that it knows, with categories where it has them."""
    names = model.feature_name()
    given = rows.arrange(inputs, None if names[0] == "Column_0" else names)
    known = _categories(model)
    declared = [c for c, n in zip(getattr(given, "columns", ()), names) if n in known]
    return rows.with_categories(given, getattr(model, "pandas_categorical", None), declared)


def infer(model: Any, inputs: Any) -> Any:
    """For a classifier these are the probabilities."""
    return scope.call(model, "predict", rows_for(model, inputs))


def _categories(model: Any) -> Dict[str, List[Any]]:
    """It lists the categories of a frame's columns, and not which columns those were."""
    known = getattr(model, "pandas_categorical", None) or []
    if not known:
        return {}
    infos = list(zip(model.feature_name(), _feature_infos(model)))
    coded = [name for name, info in infos if not info.startswith(("[", "none"))]
    coded_or_unused = [name for name, info in infos if not info.startswith("[")]
    names = next((found for found in (coded, coded_or_unused) if len(found) == len(known)), [])
    return dict(zip(names, known))


def _known_texts(model: Any) -> Dict[str, Optional[Set[str]]]:
    known = _categories(model).items()
    return {name: set(own) for name, own in known if own and all(isinstance(v, str) for v in own)}


def _feature_infos(model: Any) -> List[str]:
    """Each is [low:high], or a list of category codes, or none."""
    # It was private in 2.1.
    to_string = getattr(model, "model_to_string", None) or model._save_model_to_string
    (line,) = re.findall("^feature_infos=(.*)", to_string(1), re.MULTILINE)
    return list(line.split())


def runner(model: Any) -> Runner:
    coverage = Coverage(partial(_ensembles, model))
    return Runner(
        partial(infer, model),
        synthesize=partial(_synthesize, model),
        probes=Probes(coverage, partial(_synthesize, model), partial(infer, model)),
        coverage=coverage,
        texts=partial(_known_texts, model),
        arrange=partial(rows_for, model),
        arguments=lambda inputs: ([rows_for(model, inputs)], {}),
    )


def _ensembles(model: Any) -> List[Ensemble]:
    def encode(inputs: Any) -> Any:
        return forests.encode(model, rows_for(model, inputs))

    return [Ensemble(forests.read(model), encode, "float64", categories=dict(_categories(model)))]


def _synthesize(model: Any, random: Any) -> Any:
    return rows.draw(model.num_feature(), random, model.feature_name(), _categories(model))


HOOKS = AdapterHooks(
    owns=owns,
    runner=runner,
    scramble=unsupported("a booster's trees cannot be overwritten"),
)
