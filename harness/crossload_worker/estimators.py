"""Whatever has scikit-learn's methods: pipelines, boosters' wrappers and users' own classes."""

import sys
from contextlib import suppress
from functools import partial
from typing import Any, Dict, Iterator, List, Optional, Tuple

import numpy as np

from crossload_worker import rows, tables
from crossload_worker.signatures import Runner, unknown_inputs


def owns(model: Any) -> bool:
    return hasattr(model, "predict") or hasattr(model, "transform")


def rows_for(model: Any, inputs: Any) -> Any:
    """The inputs in the form that it was fitted on."""
    names = _names(model)
    given = rows.arrange(inputs, names)
    if tables.is_frame(given):
        if type(model).__module__.startswith(("xgboost", "lightgbm")):
            given = rows.with_categories(given)
        elif names is None and _was_fitted_on_an_array(model):
            given = given.values
        elif not hasattr(model, "n_features_in_") and given.shape[1] == 1 and _takes_text(model):
            given = given.iloc[:, 0]
    elif names and given.shape[1:] == (len(names),) and "pandas" in sys.modules:
        given = rows.frame(dict(zip(names, given.T)))
    return given


def infer(model: Any, inputs: Any) -> Any:
    given = rows_for(model, inputs)
    if not hasattr(model, "predict"):
        return model.transform(given)
    # Labels alone would hide all but the changes that cross a boundary.
    for name, method in (("probabilities", "predict_proba"), ("scores", "decision_function")):
        if hasattr(model, method):
            return {"labels": model.predict(given), name: getattr(model, method)(given)}
    return model.predict(given)


def runner(model: Any) -> Runner:
    return Runner(partial(infer, model), invent=partial(_invent, model))


def _names(model: Any) -> Optional[List[str]]:
    names = _fitted(model, "feature_names_in_")
    # LightGBM makes some up for an array.
    return None if names is None or str(names[0]) == "Column_0" else list(map(str, names))


def _fitted(model: Any, name: str) -> Any:
    """These are properties, which may raise anything on a model from another version."""
    with suppress(Exception):
        return getattr(model, name)


def _was_fitted_on_an_array(model: Any) -> bool:
    # From 1.0 on, it would have recorded a frame's names.
    records_names = not getattr(sys.modules.get("sklearn"), "__version__", "0").startswith("0")
    return records_names and _fitted(model, "n_features_in_") is not None


def _takes_text(model: Any) -> bool:
    """A vectorizer would take a frame for the list of its column names."""
    return any(hasattr(part, "build_analyzer") for part in parts(model))


def parts(model: Any) -> Iterator[Any]:
    yield model
    named = [*getattr(model, "steps", []), *(_fitted(model, "transformers_") or [])]
    members = _fitted(model, "estimators_")
    members = members.ravel() if isinstance(members, np.ndarray) else members
    for part in [*(entry[1] for entry in named), *([] if members is None else members)]:
        yield from parts(part)


def _invent(model: Any, random: Any) -> Any:
    names, count = _names(model), _fitted(model, "n_features_in_") or _fitted(model, "n_features_")
    if count is None and np.ndim(_fitted(model, "coef_")):
        count = np.shape(model.coef_)[-1]
    if not count:
        raise unknown_inputs()
    values = rows.between(_ranges(model, names, count), random)
    if not names or "pandas" not in sys.modules:
        return {"input": values}
    columns = dict(zip(names, values.T))
    for name, categories in _categories(model).items():
        columns[name] = categories[random.randint(len(categories), size=rows.COUNT)]
    return rows.frame(columns)


def _ranges(model: Any, names: Optional[List[str]], count: int) -> List[rows.Range]:
    """Where each feature's values were: by its scaler, or else by the splits of the trees."""
    from crossload_worker import frameworks  # It imports this module.

    booster = model.get_booster() if hasattr(model, "get_booster") else _fitted(model, "booster_")
    if booster is not None:
        return list(frameworks.owner(booster).ranges(booster))
    found: Dict[int, Tuple[float, float]] = {}
    for part in parts(model):
        own = _names(part)
        places = [names.index(n) for n in own if n in names] if names and own else range(count)
        if np.shape(_fitted(part, "mean_")) == np.shape(_fitted(part, "scale_")) == (len(places),):
            found.update(zip(places, zip(part.mean_ - part.scale_, part.mean_ + part.scale_)))
        elif hasattr(part, "tree_") and not hasattr(model, "steps"):
            for feature, split in zip(part.tree_.feature, part.tree_.threshold):
                low, high = found.get(feature, (split, split))
                found[feature] = (min(low, split), max(high, split))
    usable = {n: bounds for n, bounds in found.items() if np.isfinite(bounds).all()}
    return [usable.get(number) for number in range(count)]


def _categories(model: Any) -> Dict[str, Any]:
    """The values that each column's encoder has seen."""
    found = {}
    for outer in parts(model):
        for _, transformer, columns in _fitted(outer, "transformers_") or []:
            for part in parts(transformer) if isinstance(columns, list) else []:
                seen = zip(columns, _fitted(part, "categories_") or [])
                found.update({name: values for name, values in seen if isinstance(name, str)})
    return found
