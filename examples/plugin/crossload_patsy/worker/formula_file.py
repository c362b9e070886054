"""Loads the file."""

import json
from typing import Any

import numpy as np
import patsy

from crossload_patsy.worker.adapter import LinearModel
from crossload_worker.sdk.hooks import FormatHooks, Options


def load(path: str, options: Options) -> Any:
    with open(path, encoding="utf-8") as file:
        saved = json.load(file)
    formula = patsy.ModelDesc.from_formula(saved["formula"])
    return LinearModel(formula, np.array(saved["coefficients"], float))


HOOKS = FormatHooks(load=load)
