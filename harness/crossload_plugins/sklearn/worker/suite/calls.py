"""Finds and calls all that a fitted estimator can answer."""

import copy
import inspect
import re
from contextlib import suppress
from itertools import islice
from typing import Any, Dict, List, Optional

import numpy as np

from crossload_worker.base import scope
from crossload_worker.sdk import arrays

# These change the model, train another, draw at random, or only repeat its arguments.
_NO_ANSWER = re.compile(
    r"_.*|(partial_)?fit.*|set_.*|sample|sample_y|gibbs|get_params|get_metadata_routing"
    r"|sparsify|densify|restrict|(correct|reweight)_covariance|path|cost_complexity_pruning_path"
)
_ROWS = ("X", "X_test")
# They are called first, so that an error is of the call that matters most. A wrapper may pass
# them on without listing them.
_FOR_NEW_ROWS = (
    *("predict", "predict_proba", "predict_log_proba", "decision_function"),
    *("transform", "score_samples", "kneighbors"),
)
_STAGES = 4

# Each output with the names of its method's arguments, or with None if it is an attribute.
Calls = Dict[str, Optional[List[str]]]
Outputs = Dict[str, Any]


def find(model: Any, given: Dict[str, Any]) -> Calls:
    """Try each public method. A model that has none for new rows gives its fitted arrays too."""
    found: Calls = {}

    def keep_if_it_works(name: str, arguments: Optional[List[str]]) -> None:
        if arrays.flatten(_answer(model, name, arguments, given)):
            found[name] = arguments

    for name in dict.fromkeys([*_FOR_NEW_ROWS, *dir(model)]):
        if not (_NO_ANSWER.fullmatch(name) or name.endswith("_")):
            with suppress(Exception):
                keep_if_it_works(name, _arguments(name, getattr(model, name)))
    if found.keys().isdisjoint(_FOR_NEW_ROWS):
        for name, value in sorted(vars(model).items()):
            if re.fullmatch(r"[^_].*_", name) and hasattr(value, "shape"):
                with suppress(Exception):
                    keep_if_it_works(name, None)
    return found


def run(model: Any, calls: Calls, given: Dict[str, Any]) -> Outputs:
    outputs = {}
    for name, arguments in calls.items():
        scope.called(name)
        outputs[name] = _answer(model, name, arguments, given)
    return outputs


def _arguments(name: str, method: Any) -> List[str]:
    """Those that it requires are the rows and then the targets, under whatever names."""
    if name == "inverse_transform":
        return ["transformed"]
    parameters = [
        each
        for each in inspect.signature(method).parameters.values()
        if each.kind is each.POSITIONAL_OR_KEYWORD
    ]
    wanted = [each for each in parameters if each.default is each.empty or each.name in _ROWS]
    # A search scores with or without targets, as its estimator does.
    takes_target = name == "score" and len(parameters) > 1
    return ["x", "y"][: 2 if takes_target else len(wanted)]


def _answer(model: Any, name: str, arguments: Optional[List[str]], given: Dict[str, Any]) -> Any:
    if arguments is None:
        return getattr(model, name)
    if arguments == ["transformed"]:
        values = [model.transform(copy.copy(given["x"]))]
    else:
        values = [copy.copy(given[argument]) for argument in arguments]
    answer = getattr(model, name)(*values)
    if name.startswith("staged_"):
        # Each is copied, as they may share a buffer.
        return np.array([np.array(stage) for stage in islice(answer, _STAGES)])
    if name == "inverse_transform" and isinstance(answer, list):
        # Each row's words, which come in no set order.
        return [" ".join(sorted(words)) for words in answer]
    return answer
