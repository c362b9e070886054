"""CatBoost's models, with their categorical and text features."""

from functools import partial
from typing import Any, Dict, List, Optional, Set

import catboost

from crossload_worker.base import scope
from crossload_worker.sdk import rows
from crossload_worker.sdk.hooks import AdapterHooks, unsupported
from crossload_worker.sdk.signatures import InputError, Runner


def owns(model: Any) -> bool:
    return isinstance(model, catboost.CatBoost)


def infer(model: Any, inputs: Any) -> Any:
    given = rows.arrange(inputs, _names(model))
    predictions = scope.call(model, "predict", given)
    # Labels alone would hide all but the changes that cross a boundary.
    if isinstance(model, catboost.CatBoostClassifier):
        return {"labels": predictions, "probabilities": scope.call(model, "predict_proba", given)}
    return predictions


def runner(model: Any) -> Runner:
    return Runner(
        partial(infer, model),
        synthesize=partial(_synthesize, model),
        texts=partial(_text_columns, model),
    )


def ranges(model: Any) -> List[rows.Range]:
    """Give the range of each feature's splits."""
    borders = model.get_borders()
    splits = (borders.get(index) for index in range(len(model.feature_names_)))
    return [(min(values), max(values)) if values else None for values in splits]


def _names(model: Any) -> Optional[List[str]]:
    """For an array, CatBoost names the features by their numbers."""
    names = list(model.feature_names_)
    return None if names == [str(index) for index in range(len(names))] else names


def _text_columns(model: Any) -> Dict[str, Optional[Set[str]]]:
    return {model.feature_names_[index]: None for index in model.get_text_feature_indices()}


def _synthesize(model: Any, random: Any) -> Any:
    if model.get_cat_feature_indices() or model.get_text_feature_indices():
        raise InputError(
            "the model keeps only the hashes of its categories and words, so no rows can be made "
            "up for it. Give it some: `inputs`."
        )
    return {"input": rows.between(ranges(model), random)}


HOOKS = AdapterHooks(
    owns=owns,
    runner=runner,
    scramble=unsupported("a booster's trees cannot be overwritten"),
    ranges=ranges,
)
