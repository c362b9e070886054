"""Finds the model that a file of weights belongs to, among the user's classes."""

import inspect
from functools import partial
from typing import Any, Callable, Dict, Mapping

from crossload_worker.base import usercode
from crossload_worker.base.recipes import RecipeError
from crossload_worker.sdk import adapters, noise


def restore_into_users_class(restore: Callable[[Any], None]) -> Any:
    """Find the one class that is made with no arguments and takes these weights."""
    candidates = _candidates()
    if not candidates:
        raise RecipeError(
            "the file holds only weights. List under `code` a file with the model's class, if that "
            "takes no arguments, or else with a skeleton() that returns the model."
        )

    def restored(model: Any) -> Any:
        noise.scramble(model)
        restore(model)
        return model

    attempts = {name: partial(restored, model) for name, model in candidates.items()}
    return only_one_that_loads(attempts, "the weights", "Define skeleton() to choose.")


def only_one_that_loads(attempts: Mapping[str, Callable[[], Any]], what: str, advice: str) -> Any:
    """Try to load `what` into each class, by its name. `advice` is for when several take it."""
    loaded = {}
    refusals = []
    for name, attempt in attempts.items():
        try:
            loaded[name] = attempt()
        except Exception as error:
            if len(attempts) == 1:
                raise
            refusals.append(f"{name}: {type(error).__name__}: {error}")
    if not loaded:
        raise RecipeError(f"no class takes {what}.\n" + "\n".join(refusals))
    if len(loaded) > 1:
        raise RecipeError(f"{' and '.join(loaded)} all take {what}. {advice}")
    return next(iter(loaded.values()))


def _candidates() -> Dict[str, Any]:
    defined = usercode.definitions()
    if "skeleton" in defined:
        return {"skeleton()": defined["skeleton"]()}
    bases = adapters.base_classes()
    classes = {n: c for n, c in defined.items() if inspect.isclass(c) and issubclass(c, bases)}
    return {name: kind() for name, kind in classes.items() if _takes_nothing(kind)}


def _takes_nothing(kind: Any) -> bool:
    try:
        inspect.signature(kind.__init__).bind(None)
    except TypeError:
        return False
    return True
