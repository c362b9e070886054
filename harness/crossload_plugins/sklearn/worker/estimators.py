"""Whatever has scikit-learn's methods: pipelines, boosters' wrappers and users' own classes."""

import copy
import sys
from contextlib import suppress
from functools import partial
from typing import Any, Dict, List, Optional, Set, Tuple

import numpy as np

from crossload_plugins.sklearn.worker import categories, forests, nudging
from crossload_plugins.sklearn.worker.categories import fitted, parts
from crossload_worker.base import scope
from crossload_worker.sdk import adapters, rows, tables, texts
from crossload_worker.sdk.hooks import (
    AdapterHooks,
    unsupported,
)
from crossload_worker.sdk.signatures import Runner, unknown_inputs
from crossload_worker.sdk.trees.coverage import Coverage, unrecorded
from crossload_worker.sdk.trees.nodes import Ensemble
from crossload_worker.sdk.trees.probes import Probes

# The first of these that a model has is called.
_METHODS = (
    "predict",
    "transform",
    "kneighbors",
    "score_samples",
    "decision_function",
    "predict_proba",
    "mahalanobis",
)


def owns(model: Any) -> bool:
    # A data frame has a `transform` too.
    return not hasattr(model, "iloc") and any(hasattr(model, method) for method in _METHODS)


def rows_for(model: Any, inputs: Any) -> Any:
    """The inputs in the form that it was fitted on."""
    names = _names(model)
    given = rows.arrange(inputs, names)
    if tables.is_frame(given):
        booster = _booster_runner(model)
        if booster and booster.arrange:
            given = booster.arrange(given)
        elif names is None and _was_fitted_on_an_array(model):
            given = given.values
        elif given.shape[1] == 1 and _takes_text(model):
            given = given.iloc[:, 0]
    elif names and given.shape[1:] == (len(names),) and "pandas" in sys.modules:
        given = rows.frame(dict(zip(names, given.T)))
    return given


def infer(model: Any, inputs: Any) -> Any:
    given = rows_for(model, inputs)
    outputs = _predict(model, given)
    categories.check_known(model, given)
    return outputs


def runner(model: Any) -> Runner:
    coverage = Coverage(partial(_ensembles, model))
    known = partial(_known_values, model)
    probes = Probes(coverage, partial(_synthesize, model), partial(infer, model), known)
    return Runner(
        partial(infer, model),
        synthesize=partial(_synthesize, model),
        probes=probes,
        coverage=coverage,
        texts=partial(known_texts, model),
        takes_text=_takes_text(model),
        arguments=lambda inputs: ([rows_for(model, inputs)], {}),
        classes=partial(fitted, model, "classes_"),
    )


def known_texts(model: Any) -> Dict[str, Optional[Set[str]]]:
    booster = _booster_runner(model)
    if booster:
        return booster.known_texts()
    known = categories.by_column(model).items()
    strings = {name: {v for v in values if isinstance(v, str)} for name, values in known}
    return {name: values for name, values in strings.items() if values}


def _ensembles(model: Any) -> List[Ensemble]:
    return [ensemble.behind(partial(rows_for, model)) for ensemble in forests.find(model)]


def _known_values(model: Any) -> Dict[Any, Any]:
    words = categories.make_texts(model, np.random.RandomState(0))
    return {**words, **categories.by_place(model), **categories.by_column(model)}


def _predict(model: Any, given: Any) -> Any:
    first = next(method for method in _METHODS if hasattr(model, method))
    if first == "kneighbors":
        return dict(zip(("distances", "indices"), scope.call(model, first, given)))
    # It is saved beside a classifier, whose features are not what it takes.
    if type(model).__name__ == "LabelEncoder" and np.size(given) != len(given):
        return scope.call(model, "inverse_transform", np.arange(len(model.classes_)))
    if first != "predict":
        return scope.call(model, first, given)
    labels = scope.call(model, "predict", given)
    # Labels alone would hide all but the changes that cross a boundary.
    for name, method in (("probabilities", "predict_proba"), ("scores", "decision_function")):
        if hasattr(model, method):
            return {"labels": labels, name: scope.call(model, method, given)}
    return labels


def _booster(model: Any) -> Any:
    return fitted(model, "_Booster")


def _booster_runner(model: Any) -> Optional[Runner]:
    """A wrapper's booster knows its columns, and their types, in every release."""
    booster = _booster(model)
    adapter = None if booster is None else adapters.owner(booster)
    return adapter.runner(booster) if adapter else None


def _names(model: Any) -> Optional[List[str]]:
    names = fitted(model, "feature_names_in_")
    # LightGBM makes some up for an array.
    return None if names is None or str(names[0]) == "Column_0" else list(map(str, names))


def _was_fitted_on_an_array(model: Any) -> bool:
    # From 1.0 on, it would have recorded a frame's names.
    records_names = not getattr(sys.modules.get("sklearn"), "__version__", "0").startswith("0")
    return records_names and fitted(model, "n_features_in_") is not None


def _takes_text(model: Any) -> bool:
    """A vectorizer would take a frame for the list of its column names."""
    has_vectorizer = any(hasattr(part, "build_analyzer") for part in parts(model))
    return has_vectorizer and fitted(model, "n_features_in_") is None


def _synthesize(model: Any, random: Any) -> Any:
    booster = _booster_runner(model)
    if booster:
        return booster.synthetic(random)
    count = _width(model)
    if count:
        return _draw(model, count, random)
    if _takes_text(model):
        return texts.sample(random)
    if type(model).__name__ in ("LabelEncoder", "LabelBinarizer"):
        return {"input": np.array(model.classes_.tolist())}
    # A user's own first step records no columns. Those of a later step may do.
    for _, step in getattr(model, "steps", []):
        with unrecorded(), suppress(Exception):
            drawn = _synthesize(step, random)
            infer(model, copy.deepcopy(drawn))
            return drawn
    raise unknown_inputs()


def _width(model: Any) -> Optional[int]:
    count = fitted(model, "n_features_in_") or fitted(model, "n_features_")
    for name in ("coef_", "statistics_", "scale_"):
        if count is None and np.ndim(fitted(model, name)):
            count = np.shape(getattr(model, name))[-1]
    return int(count) if count else None


def _draw(model: Any, count: int, random: Any) -> Any:
    names = _names(model)
    values = rows.between(_ranges(model, names, count), random)
    if not names or "pandas" not in sys.modules:
        return {"input": values}
    columns = dict(zip(names, values.T))
    for name, known in {**_categories_of_trees(model), **_known_values(model)}.items():
        name = names[name] if isinstance(name, int) else name
        if name in columns:
            columns[name] = np.asarray(known)[random.randint(len(known), size=rows.COUNT)]
    drawn = rows.frame(columns)
    # A booster takes its categories only in that dtype.
    booster = _booster_runner(model.steps[-1][1] if hasattr(model, "steps") else model)
    own = [name for name in _categories_of_trees(model) if booster and name in columns]
    return drawn.astype(dict.fromkeys(own, "category"))


def _categories_of_trees(model: Any) -> Dict[Any, Any]:
    with unrecorded(), suppress(Exception):  # Probes will say that the trees cannot be read.
        lists = (ensemble.categories or {} for ensemble in forests.find(model))
        return {name: known for each in lists for name, known in each.items()}
    return {}


def _ranges(model: Any, names: Optional[List[str]], count: int) -> List[rows.Range]:
    """Where each feature's values were, by its scaler."""
    found: Dict[int, Tuple[float, float]] = {}
    for part in parts(model):
        own = _names(part)
        places = [names.index(n) for n in own if n in names] if names and own else range(count)
        if np.shape(fitted(part, "mean_")) == np.shape(fitted(part, "scale_")) == (len(places),):
            found.update(zip(places, zip(part.mean_ - part.scale_, part.mean_ + part.scale_)))
    usable = {n: bounds for n, bounds in found.items() if np.isfinite(bounds).all()}
    return [usable.get(number) for number in range(count)]


HOOKS = AdapterHooks(
    owns=owns,
    runner=runner,
    infer=infer,
    nudge=nudging.nudge,
    scramble=unsupported("its arrays are overwritten one by one, as those of any object are"),
)
