"""Finds the model that a file of weights belongs to, among the user's classes."""

import inspect
from typing import Any, Callable, Dict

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
    fitting = {}
    refusals = []
    for name, model in candidates.items():
        noise.scramble(model)
        try:
            restore(model)
        except Exception as error:
            if len(candidates) == 1:
                raise
            refusals.append(f"{name}: {type(error).__name__}: {error}")
        else:
            fitting[name] = model
    if not fitting:
        raise RecipeError("no class takes the weights.\n" + "\n".join(refusals))
    if len(fitting) > 1:
        raise RecipeError(
            f"{' and '.join(fitting)} all take the weights. Define skeleton() to choose."
        )
    return next(iter(fitting.values()))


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
