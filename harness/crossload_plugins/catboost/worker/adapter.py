"""CatBoost's models, with their categorical and text features."""

from functools import partial
from typing import Any, Dict, List, Optional, Set

import catboost
import numpy as np

from crossload_plugins.catboost.worker import forests
from crossload_worker.base import scope
from crossload_worker.sdk import rows, tables, texts
from crossload_worker.sdk.hooks import AdapterHooks, unsupported
from crossload_worker.sdk.signatures import Runner
from crossload_worker.sdk.trees.coverage import Coverage
from crossload_worker.sdk.trees.nodes import Ensemble
from crossload_worker.sdk.trees.probes import Probes

_COMMON_CATEGORIES = [*map(str, range(-1, 32)), *"abcdABCDFM", "yes", "no", "True", "False", "nan"]


def owns(model: Any) -> bool:
    return isinstance(model, catboost.CatBoost)


def infer(model: Any, inputs: Any) -> Any:
    given = rows.arrange(inputs, _names(model))
    _note_guesses(model, given)
    predictions = scope.call(model, "predict", given)
    # Labels alone would hide all but the changes that cross a boundary.
    if isinstance(model, catboost.CatBoostClassifier):
        return {"labels": predictions, "probabilities": scope.call(model, "predict_proba", given)}
    return predictions


def runner(model: Any) -> Runner:
    coverage = Coverage(partial(_ensembles, model))
    return Runner(
        partial(infer, model),
        synthesize=partial(_synthesize, model),
        probes=Probes(coverage, partial(_synthesize, model), partial(infer, model)),
        coverage=coverage,
        texts=partial(_text_columns, model),
    )


def _ensembles(model: Any) -> List[Ensemble]:
    return [forests.read(model).behind(lambda inputs: rows.arrange(inputs, _names(model)))]


def _names(model: Any) -> Optional[List[str]]:
    """For an array, CatBoost names the features by their numbers."""
    names = list(model.feature_names_)
    return None if names == [str(index) for index in range(len(names))] else names


def _text_columns(model: Any) -> Dict[str, Optional[Set[str]]]:
    return {model.feature_names_[index]: None for index in model.get_text_feature_indices()}


def _note_guesses(model: Any, given: Any) -> None:
    """Rows that were made up for it hold every one of the guesses."""
    places = model.get_cat_feature_indices() if tables.is_frame(given) else []
    guessed = [n for n in places if set(_COMMON_CATEGORIES) <= set(given.iloc[:, n])]
    if guessed:
        names = scope.listing(given.columns[guessed])
        scope.weaken(
            f"the model keeps only hashes of its categories, so those of {names} are guesses"
        )


def _synthesize(model: Any, random: Any) -> Any:
    names = model.feature_names_
    drawn = rows.draw(len(names), random)
    guesses = dict.fromkeys(model.get_cat_feature_indices(), _COMMON_CATEGORIES)
    guesses.update(dict.fromkeys(model.get_text_feature_indices(), texts.sample(random)["text"]))
    if not guesses:
        return drawn
    columns = dict(zip(names, drawn["input"].T))
    columns.update({names[place]: np.resize(own, rows.COUNT) for place, own in guesses.items()})
    return rows.frame(columns)


HOOKS = AdapterHooks(
    owns=owns,
    runner=runner,
    scramble=unsupported("a booster's trees cannot be overwritten"),
)
