"""Calls the model."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import patsy

from crossload_worker.base import scope
from crossload_worker.sdk.hooks import AdapterHooks, Noise
from crossload_worker.sdk.signatures import Runner


class LinearModel(NamedTuple):
    formula: Any
    coefficients: Any


def owns(model: Any) -> bool:
    return isinstance(model, LinearModel)


def predict(model: LinearModel, rows: Any) -> Any:
    scope.called("dmatrix")
    return np.asarray(patsy.dmatrix(model.formula, rows)).dot(model.coefficients)


def runner(model: Any) -> Runner:
    return Runner(partial(predict, model))


def scramble(model: Any, noise: Noise) -> None:
    model.coefficients[:] = noise(model.coefficients)


HOOKS = AdapterHooks(owns=owns, runner=runner, scramble=scramble)
