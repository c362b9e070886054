"""The fitted results of statsmodels: forecasters, and regressions."""

from functools import partial
from typing import Any, Dict, List, Optional

import numpy as np

from crossload_worker.base import scope
from crossload_worker.sdk import rows, tables
from crossload_worker.sdk.hooks import AdapterHooks, unsupported
from crossload_worker.sdk.signatures import InputError, Runner, unknown_inputs

_STEPS = 12


def owns(results: Any) -> bool:
    is_fitted = hasattr(results, "model") and (_forecasts(results) or hasattr(results, "predict"))
    return type(results).__module__.startswith("statsmodels.") and is_fitted


def runner(results: Any) -> Runner:
    if _forecasts(results):
        return Runner(
            partial(_forecast, results),
            example=None if _count_regressors(results) else dict,
            synthesize=lambda random: _last_regressors(results),
        )
    return Runner(partial(_predict, results), synthesize=partial(_synthesize, results))


def _forecasts(results: Any) -> bool:
    return hasattr(results, "forecast")


def _forecast(results: Any, inputs: Any) -> Dict[str, Any]:
    """It looks as far ahead as the inputs have rows. They hold its regressors, if it has any."""
    given = _matrix(inputs) if len(inputs) else None
    steps = _STEPS if given is None else len(given)
    regressors = {}
    if _count_regressors(results):
        if given is None:
            raise InputError("the model has regressors. Give their future values: `inputs`.")
        regressors = {"exog": _with_known_columns(results, given)}
    if hasattr(results, "get_forecast"):
        ahead = scope.call(results, "get_forecast", steps=steps, **regressors)
        return {"forecast": ahead.predicted_mean, "interval": np.asarray(ahead.conf_int())}
    if hasattr(results, "k_ar") and hasattr(results, "coefs"):  # A VAR goes on from given values.
        last = np.asarray(results.endog)[-results.k_ar :]
        future = [np.asarray(values) for values in regressors.values()]
        return {"forecast": scope.call(results, "forecast", last, steps, *future)}
    return {"forecast": scope.call(results, "forecast", steps, **regressors)}


def _predict(results: Any, inputs: Any) -> Any:
    given = _matrix(inputs)
    if not hasattr(results.model, "formula"):
        given = _with_known_columns(results, given)
    return scope.call(results, "predict", given)


def _matrix(inputs: Any) -> Any:
    return rows.arrange(inputs, None)


def _with_known_columns(results: Any, given: Any) -> Any:
    names = _names(results)
    if not names or not tables.is_frame(given):
        return given
    if "const" in names and "const" not in given:  # As add_constant names it.
        given = given.assign(const=1.0)
    # It goes by their places, so other names will do if they are as many.
    is_renamed = given.shape[1] == len(names) and not set(names) <= set(given)
    return given if is_renamed else rows.arrange(given, names)


def _training_regressors(results: Any) -> Any:
    return getattr(getattr(results.model, "data", None), "orig_exog", None)


def _names(results: Any) -> Optional[List[str]]:
    known = _training_regressors(results)
    if tables.is_frame(known):
        return list(known.columns)
    return [known.name] if getattr(known, "name", None) else None


def _count_regressors(results: Any) -> int:
    known = _training_regressors(results)
    return 0 if known is None else int(np.prod(np.shape(known)[1:]))


def _last_regressors(results: Any) -> Any:
    return {"input": np.asarray(_training_regressors(results))[-_STEPS:]}


def _synthesize(results: Any, random: Any) -> Any:
    """Draw rows from those that it was fitted on, which it keeps unless they were removed."""
    if hasattr(results.model, "formula"):
        frame = getattr(results.model.data, "frame", None)
        if frame is not None:
            return frame.iloc[random.randint(len(frame), size=rows.COUNT)]
    elif _training_regressors(results) is not None:
        known = np.asarray(_training_regressors(results))
        return {"input": known[random.randint(len(known), size=rows.COUNT)]}
    raise unknown_inputs()


HOOKS = AdapterHooks(
    owns=owns, runner=runner, scramble=unsupported("its results are worked out from its data")
)
