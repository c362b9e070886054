"""The settings of an estimator that choose another code path, one at a time."""

from typing import Any, Dict, Iterator, Tuple

from sklearn.base import ClassifierMixin

from crossload_plugins.sklearn.worker.suite.plans import CLASSES, Plan, defaults

# Their values come from the release, which has declared them since 1.2.
_CHOICES = {
    *("activation", "algorithm", "covariance_type", "criterion", "decision_function_shape"),
    *("encode", "extrapolation", "kernel", "loss", "method", "multi_class", "norm"),
    *("output_distribution", "remainder", "solver", "strategy", "svd_solver", "voting", "weights"),
}
# Each is turned the other way.
_FLAGS = {
    "add_indicator",
    "fit_inverse_transform",
    "novelty",
    "probability",
    "sublinear_tf",
    "whiten",
}
# Other names for a path that is taken anyway, and those that need inputs of another kind.
_PASSED_OVER = {
    *("criterion-log_loss", "kernel-polynomial", "multi_class-auto", "algorithm-auto"),
    *("kernel-precomputed", "extrapolation-error"),
}
# What a setting cannot go without, in the estimators that have that argument.
_COMPANIONS: Dict[str, Dict[str, Any]] = {
    "kernel-chi2": {"gamma": 1.0},
    "kernel-sigmoid": {"n_components": 3},
    "loss-quantile": {"quantile": 0.3},
    "method-hessian": {"n_neighbors": 10},
    "solver-lbfgs": {"positive": True},
    "strategy-constant": {"constant": 1},
    "strategy-quantile": {"quantile": 0.3},
}
# Each hands its settings to an estimator that has members for them.
_DELEGATES = {
    *("LogisticRegressionCV", "RidgeClassifier", "KNeighborsTransformer"),
    *("RadiusNeighborsRegressor", "RadiusNeighborsTransformer", "Nystroem"),
}
# The default member runs in full. A setting's path is taken as surely in a few rounds.
_ROUNDS = {"n_estimators": 5, "max_iter": 30}
_ANSWERS = ("predict", "transform", "score_samples")


def of(estimator: str) -> Dict[str, Plan]:
    """By the suffix of the member's name."""
    kind = CLASSES[estimator]
    # Whatever its settings, an embedding or a clustering is saved as the same few arrays.
    if not any(hasattr(kind, method) for method in _ANSWERS):
        return {}
    usual = defaults(kind)
    short = {
        name: most
        for name, most in _ROUNDS.items()
        if isinstance(usual.get(name), int) and usual[name] > most
    }
    found = {}
    for name, value in () if estimator in _DELEGATES else _alternatives(kind, usual):
        suffix = f"{name}-{value}".replace(" ", "_")
        if suffix not in _PASSED_OVER:
            arguments = {**short, **_COMPANIONS.get(suffix, {}), name: value}
            found[suffix] = Plan(estimator, arguments.copy)
    if issubclass(kind, ClassifierMixin) and not _is_binary_already(estimator):
        found["classes-2"] = Plan(estimator, short.copy, target="two classes")
    return found


def _is_binary_already(estimator: str) -> bool:
    """Its default member has two classes, or two for each of several labels."""
    return "Threshold" in estimator or CLASSES[estimator].__module__ == "sklearn.multioutput"


def _alternatives(kind: Any, usual: Dict[str, Any]) -> Iterator[Tuple[str, Any]]:
    for name in sorted(_FLAGS & usual.keys()):
        # One that is deprecated has a text as its default, and was off.
        if not isinstance(usual[name], str) or usual[name] == "deprecated":
            yield name, usual[name] is not True
    declared = getattr(kind, "_parameter_constraints", {})
    for name in sorted(_CHOICES & usual.keys()):
        for constraint in declared.get(name, ()):
            for value in sorted(filter(None, getattr(constraint, "options", ())), key=str):
                if value != usual[name]:
                    yield name, value
