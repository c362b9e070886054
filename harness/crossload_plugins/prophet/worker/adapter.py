"""Prophet's models."""

from functools import partial
from typing import Any, List

import prophet

from crossload_worker.base import scope
from crossload_worker.sdk import rows, tables
from crossload_worker.sdk.hooks import AdapterHooks, unsupported
from crossload_worker.sdk.signatures import Runner

_PERIODS = 30


def owns(model: Any) -> bool:
    return isinstance(model, prophet.Prophet)


def runner(model: Any) -> Runner:
    return Runner(partial(_forecast, model), synthesize=partial(_future, model), spares=_spares)


def _forecast(model: Any, inputs: Any) -> Any:
    if model.uncertainty_samples:
        scope.leave_out("the uncertainty intervals, which are drawn at random")
    return scope.call(model, "predict", inputs if tables.is_frame(inputs) else rows.frame(inputs))


def _spares(names: List[str]) -> List[str]:
    """The dates are the inputs', in whichever unit this pandas has."""
    return [name for name in names if name == "ds" or name.endswith(("_lower", "_upper"))]


def _future(model: Any, random: Any) -> Any:
    """The days after its history. Whatever else it takes stays as it last was."""
    future = model.make_future_dataframe(_PERIODS, include_history=False)
    last = model.history.iloc[-1]
    conditions = [own["condition_name"] for own in model.seasonalities.values()]
    for name in (name for name in ("cap", "floor", *conditions) if name in last):
        future[name] = last[name]
    for name, scale in model.extra_regressors.items():
        future[name] = last[name] * scale["std"] + scale["mu"]
    return future


HOOKS = AdapterHooks(
    owns=owns, runner=runner, scramble=unsupported("it has no parameters until it is fitted")
)
