"""The categories that a fitted estimator knows, and whether the inputs hold any of them."""

from contextlib import suppress
from typing import Any, Dict, Iterator, List, Sequence

import numpy as np

from crossload_worker.sdk import tables
from crossload_worker.sdk.rows import holds_none, note_unknown


def fitted(model: Any, name: str) -> Any:
    """Get a fitted attribute. On a model from another version, a property may raise anything."""
    with suppress(Exception):
        return getattr(model, name)


def parts(model: Any) -> Iterator[Any]:
    yield model
    named = [*getattr(model, "steps", []), *(fitted(model, "transformers_") or [])]
    members = fitted(model, "estimators_")
    members = members.ravel() if isinstance(members, np.ndarray) else members
    for part in [*(entry[1] for entry in named), *([] if members is None else members)]:
        yield from parts(part)


def by_column(model: Any) -> Dict[str, Any]:
    """The values that each column's encoder has seen."""
    found: Dict[str, Any] = {}
    for outer in parts(_best(model)):
        if fitted(outer, "feature_names_in_") is not None:
            found.update(zip(outer.feature_names_in_, _categories(outer)))
        for _, transformer, columns in fitted(outer, "transformers_") or []:
            if isinstance(columns, list):
                for part in parts(transformer):
                    seen = zip(columns, _categories(part))
                    found.update({name: values for name, values in seen if isinstance(name, str)})
    return found


def by_place(model: Any) -> Dict[Any, Any]:
    """The same for the columns that encoders pick by number, or that they take all of."""
    model = _best(model)
    if _categories(model):
        return dict(enumerate(_categories(model)))
    found: Dict[Any, Any] = {}
    width = fitted(model, "n_features_in_")
    for _, transformer, columns in fitted(model, "transformers_") or []:
        with suppress(IndexError, TypeError):  # They are names.
            places = np.arange(width or max(columns) + 1)[columns]
            found.update({int(places[n]): own for n, own in by_place(transformer).items()})
    for _, step in getattr(model, "steps", []):
        found = by_place(step)
        if found or hasattr(step, "transformers_") or not _keeps_columns(step):
            break
    return found


def make_texts(model: Any, random: Any) -> Dict[Any, Any]:
    """Make texts of each vectorizer's own words, by its column."""
    model = _best(model)
    readers: List[Any] = [(0, model)] if fitted(model, "n_features_in_") is None else []
    for outer in parts(model):
        entries = fitted(outer, "transformers_") or []
        readers += [(column, inner) for _, inner, column in entries if isinstance(column, str)]
    found = {}
    for column, reader in readers:
        own = (part for part in parts(reader) if hasattr(part, "build_analyzer"))
        words = np.array(sorted(w for part in own for w in fitted(part, "vocabulary_") or ()))
        if len(words):
            found[column] = [" ".join(random.choice(words, 1 + n % 40)) for n in range(1000)]
    return found


def _keeps_columns(step: Any) -> bool:
    """An imputer in front of an encoder leaves its categories as they were."""
    return not hasattr(step, "transform") or hasattr(step, "statistics_")


def check_known(model: Any, rows: Any) -> None:
    """An encoder that knows none of a column's values leaves its part of the model untried."""
    # It repeats the steps in front of each encoder, which has no say in the verdict.
    with suppress(Exception):
        note_unknown(list(_unknown_columns(model, rows, ())))


def _best(model: Any) -> Any:
    """A search predicts with the best estimator that it found."""
    best = fitted(model, "best_estimator_")
    return model if best is None else best


def _categories(part: Any) -> Sequence[Any]:
    known = fitted(part, "categories_")
    return known if isinstance(known, list) else []


def _has_encoder(model: Any) -> bool:
    return any(_categories(part) for part in parts(model))


def _unknown_columns(model: Any, rows: Any, names: Sequence[Any]) -> Iterator[Any]:
    """By what reaches each encoder, as the steps before it may have tidied the values."""
    model = _best(model)
    is_frame = tables.is_frame(rows)
    names = list(rows.columns) if is_frame else names
    for place, known in enumerate(_categories(model)):
        if holds_none(rows.iloc[:, place] if is_frame else np.asarray(rows)[:, place], known):
            yield names[place] if len(names) == len(model.categories_) else f"column {place}"
    for _, transformer, columns in fitted(model, "transformers_") or []:
        if _has_encoder(transformer):
            is_named = is_frame and all(isinstance(name, str) for name in columns)
            chosen = rows[list(columns)] if is_named else getattr(rows, "iloc", rows)[:, columns]
            yield from _unknown_columns(transformer, chosen, ())
    steps = [step for _, step in getattr(model, "steps", [])]
    for number, step in enumerate(steps):
        yield from _unknown_columns(step, rows, names)
        if hasattr(step, "transform") and any(map(_has_encoder, steps[number + 1 :])):
            rows = step.transform(rows)
