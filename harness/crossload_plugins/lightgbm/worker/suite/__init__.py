"""Each objective and booster of LightGBM, and its scikit-learn wrappers."""

import re
from importlib.util import find_spec
from typing import Any, Dict, Iterator

import lightgbm

from crossload_plugins.lightgbm.worker.suite import training
from crossload_worker.base import scope
from crossload_worker.sdk.suites import Member, SuiteHooks

_RELEASE = tuple(map(int, re.findall(r"\d+", lightgbm.__version__)[:2]))
_BOOSTERS: Dict[str, Dict[str, Any]] = {
    **{objective: {"objective": objective} for objective in training.OBJECTIVES},
    "binary-sigmoid-2": {"objective": "binary", "sigmoid": 2},
    "regression-reg_sqrt": {"reg_sqrt": True},
    "gbdt": {"boosting": "gbdt"},
    "gbdt-categories": {"categorical_feature": [4], "min_data_per_group": 5, "cat_smooth": 1},
    "gbdt-linear_tree": {"linear_tree": True},
    "gbdt-use_quantized_grad": {"use_quantized_grad": True},
    "gbdt-zero_as_missing": {"zero_as_missing": True},
    "dart": {"boosting": "dart", "drop_rate": 0.5, "skip_drop": 0},
    # It samples only after 1 / learning_rate rounds.
    "goss": {"boosting": "goss", "learning_rate": 0.5},
    "rf": {"boosting": "rf", "bagging_fraction": 0.7, "bagging_freq": 1, "feature_fraction": 0.8},
}
# An earlier release would only warn of these parameters, and train an ordinary model.
_PARAMETERS_SINCE = {"linear_tree": (3, 2), "use_quantized_grad": (4, 0)}
_PREDICTIONS: Dict[str, Dict[str, Any]] = {
    "predict": {},
    "raw_score": {"raw_score": True},
    "pred_leaf": {"pred_leaf": True},
    "pred_contrib": {"pred_contrib": True},
    "num_iteration": {"num_iteration": 2},
}


def members() -> Iterator[Member]:
    for name, settings in _BOOSTERS.items():
        if all(_PARAMETERS_SINCE.get(key, _RELEASE) <= _RELEASE for key in settings):
            yield Member(name, name.partition("-")[0])
    left_out = None if find_spec("sklearn") else "the environment has no scikit-learn"
    for name in dir(lightgbm):
        if re.fullmatch("LGBM(Classifier|Regressor|Ranker)", name):
            yield Member(name, name, ["pickle"], left_out)


class Recipe:
    def __init__(self, name: str) -> None:
        self._name = name

    def inputs(self) -> Dict[str, Any]:
        return {"x": training.rows(40, 1)}

    def build(self) -> Any:
        if self._name in _BOOSTERS:
            return training.booster(_BOOSTERS[self._name])
        return training.wrapper(self._name)

    def infer(self, model: Any, inputs: Dict[str, Any]) -> Dict[str, Any]:
        # Linear trees have no contributions.
        is_linear = "linear_tree" in _BOOSTERS.get(self._name, {})
        outputs = {
            name: scope.call(model, "predict", inputs["x"], **options)
            for name, options in _PREDICTIONS.items()
            if not (is_linear and name == "pred_contrib")
        }
        if self._name.endswith("Classifier"):
            outputs["predict_proba"] = scope.call(model, "predict_proba", inputs["x"])
        if self._name in _BOOSTERS:
            outputs["feature_importance"] = scope.call(model, "feature_importance")
        return outputs


HOOKS = SuiteHooks(members=members, recipe=Recipe)
