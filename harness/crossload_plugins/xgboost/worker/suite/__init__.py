"""Each objective and booster of the installed XGBoost, and its scikit-learn wrappers."""

import re
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from typing import Any, Callable, Dict, Iterator, List

import xgboost

from crossload_plugins.xgboost.worker.suite import training
from crossload_worker.base import choices, scope
from crossload_worker.sdk.suites import Member, SuiteHooks

_RELEASE = tuple(map(int, re.findall(r"\d+", xgboost.__version__)[:2]))
# An earlier release would save its binary format under that name.
_FORMATS_SINCE = {"xgboost-json": (1, 0), "xgboost-ubj": (1, 6), "pickle": (0, 0)}
_CATEGORICAL = "gbtree-categories"
_BOOSTERS: Dict[str, Dict[str, Any]] = {
    "gbtree": {},
    "gbtree-tree_method-exact": {"tree_method": "exact"},
    "gbtree-tree_method-approx": {"tree_method": "approx"},
    "gbtree-grow_policy-lossguide": {"tree_method": "hist", "grow_policy": "lossguide"},
    "gbtree-num_parallel_tree-3": {"num_parallel_tree": 3, "subsample": 0.7},
    "gbtree-multi_strategy-one_output_per_tree": {"multi_strategy": "one_output_per_tree"},
    "gbtree-multi_strategy-multi_output_tree": {"multi_strategy": "multi_output_tree"},
    _CATEGORICAL: {"tree_method": "hist", "max_cat_to_onehot": 1},
    "dart": {"booster": "dart", "rate_drop": 0.5},
    "dart-classes-3": {"booster": "dart", "rate_drop": 0.5, "objective": "multi:softprob"},
    "gblinear": {"booster": "gblinear"},
    "gblinear-classes-3": {"booster": "gblinear", "objective": "multi:softprob"},
}
# An earlier release would only warn of these parameters, and train an ordinary model.
_PARAMETERS_SINCE = {"multi_strategy": (2, 0), "max_cat_to_onehot": (1, 6)}
_PREDICTIONS = ("output_margin", "pred_leaf", "pred_contribs", "pred_interactions")


def members() -> Iterator[Member]:
    formats = [name for name, since in _FORMATS_SINCE.items() if since <= _RELEASE]
    for objective in training.objectives():
        yield Member(objective.replace(":", "-"), objective, formats)
    for name, settings in _BOOSTERS.items():
        if all(_PARAMETERS_SINCE.get(key, _RELEASE) <= _RELEASE for key in settings):
            yield Member(name, name.partition("-")[0], formats)
    left_out = None if find_spec("sklearn") else "the environment has no scikit-learn"
    for name in dir(xgboost):
        if re.fullmatch("XGB.*(Classifier|Regressor|Ranker)", name):
            yield Member(name, name, ["pickle"], left_out)


class Recipe:
    def __init__(self, name: str) -> None:
        self._name = name
        self._is_wrapper = name.startswith("XGB")
        self._has_categories = name == _CATEGORICAL

    def inputs(self) -> Dict[str, Any]:
        return {"x": training.rows(40, 1)}

    def build(self) -> Any:
        if self._is_wrapper:
            return training.wrapper(self._name)
        settings = _BOOSTERS.get(self._name, {"objective": self._name.replace("-", ":")})
        return training.booster(settings, self._has_categories)

    def infer(self, model: Any, inputs: Dict[str, Any]) -> Dict[str, Any]:
        calls = self._calls(model, inputs["x"])
        own = [] if choices.is_settled("calls that work") else _that_work(calls)
        outputs = {}
        for name in choices.follow("calls that work", own):
            scope.called(name)
            outputs[name] = calls[name]()
        return outputs

    def _calls(self, model: Any, rows: Any) -> Dict[str, Callable[[], Any]]:
        def method(name: str) -> Any:
            return getattr(model, name)(rows)

        def predict(**options: Any) -> Any:
            # A booster caches its answers for a matrix, so each call has its own.
            return model.predict(training.matrix(rows, self._has_categories), **options)

        if self._is_wrapper:
            return {name: partial(method, name) for name in ("predict", "predict_proba", "apply")}
        return {
            "predict": predict,
            **{option: partial(predict, **{option: True}) for option in _PREDICTIONS},
            "iteration_range": partial(predict, iteration_range=(0, 2)),
            "inplace_predict": partial(method, "inplace_predict"),
        }


def _that_work(calls: Dict[str, Callable[[], Any]]) -> List[str]:
    """`predict` must. The others depend on the booster and the release."""
    found = ["predict"]
    for name in sorted(calls.keys() - {"predict"}):
        with suppress(Exception):
            calls[name]()
            found.append(name)
    return found


HOOKS = SuiteHooks(members=members, recipe=Recipe)
