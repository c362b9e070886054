"""The installed release's estimators, and the ways to fit each that are worth a try."""

import inspect
import pkgutil
from importlib import import_module
from itertools import product
from typing import Any, Callable, Dict, Iterator, List, NamedTuple, Optional, Sequence

import numpy as np
from sklearn import experimental
from sklearn.base import RegressorMixin
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils import all_estimators

from crossload_plugins.sklearn.worker.suite import data

for _switch in pkgutil.iter_modules(experimental.__path__):
    if _switch.name.startswith("enable_"):
        import_module(f"sklearn.experimental.{_switch.name}")

CLASSES: Dict[str, Any] = dict(all_estimators())

# Those that would refuse plain numbers, or do nothing with them.
_ROWS = {
    "texts": ("CountVectorizer", "HashingVectorizer", "TfidfVectorizer"),
    "word counts": ("DictVectorizer", "FeatureHasher"),
    "word lists": ("MultiLabelBinarizer",),
    "labels": ("LabelBinarizer", "LabelEncoder"),
    "codes": ("CategoricalNB", "OneHotEncoder", "OrdinalEncoder", "TargetEncoder"),
    "counts": ("TfidfTransformer",),
    "positive": ("AdditiveChi2Sampler", "SkewedChi2Sampler", "SpectralCoclustering"),
    "missing": ("IterativeImputer", "KNNImputer", "MissingIndicator", "SimpleImputer"),
    "column": ("IsotonicRegression",),
    "kernel": ("KernelCenterer",),
    "images": ("PatchExtractor",),
}
# The only departures from the defaults.
_ARGUMENTS: Dict[str, Dict[str, Any]] = {
    # These would fail on so few features, or find nothing in them.
    "DBSCAN": {"eps": 1.5},
    "GaussianRandomProjection": {"n_components": 3},
    "QuantileRegressor": {"alpha": 0.01, "solver": "highs"},
    "SelectKBest": {"k": 3},
    "SparseRandomProjection": {"n_components": 3},
    # A million columns are too many to store.
    "FeatureHasher": {"n_features": 32},
    "HashingVectorizer": {"n_features": 32},
    # These would take seconds.
    "DictionaryLearning": {"max_iter": 3},
    "MiniBatchDictionaryLearning": {"max_iter": 3},
    "MiniBatchSparsePCA": {"max_iter": 3},
    "SparsePCA": {"max_iter": 3},
    "TheilSenRegressor": {"max_subpopulation": 100},
    "TunedThresholdClassifierCV": {"thresholds": 10},
}


class Plan(NamedTuple):
    """A member: an estimator, and what it does differently from the default one."""

    estimator: str
    # Gives arguments for its constructor, which may be estimators that nothing else has fitted.
    arguments: Callable[[], Dict[str, Any]] = dict
    # Keys of data.ROWS and data.TARGETS.
    rows: Optional[str] = None
    target: Optional[str] = None


class Fitted(NamedTuple):
    model: Any
    rows: str
    target: Optional[str]


def defaults(kind: Any) -> Dict[str, Any]:
    parameters = inspect.signature(kind).parameters.values()
    return {each.name: each.default for each in parameters if each.kind is not each.VAR_KEYWORD}


def fit(plan: Plan) -> Fitted:
    """Fit in the first way that works. If none does, the most usual way's error says why."""
    kind, errors = CLASSES[plan.estimator], []
    for make, rows, target in product(_constructors(plan), _rows(plan), _targets(plan)):
        try:
            model = kind(**make())
            return Fitted(model.fit(*data.training(rows, target)), rows, target)
        except Exception as error:
            errors.append(error)
    raise errors[0]


def _rows(plan: Plan) -> List[str]:
    if plan.rows:
        return [plan.rows]
    own = [rows for rows, names in _ROWS.items() if plan.estimator in names]
    return own or ["numbers", "positive"]


def _targets(plan: Plan) -> Sequence[Optional[str]]:
    kind = CLASSES[plan.estimator]
    if plan.target:
        return [plan.target]
    if issubclass(kind, RegressorMixin):
        return ["amounts", "several amounts"]
    if kind.__module__.startswith("sklearn.semi_supervised"):
        return ["some classes"]
    return ["classes", "two classes", "several labels", None]


def _constructors(plan: Plan) -> Iterator[Callable[[], Dict[str, Any]]]:
    kind = CLASSES[plan.estimator]
    usual = defaults(kind)

    def arguments(*also: str) -> Dict[str, Any]:
        given = {**_ARGUMENTS.get(plan.estimator, {}), **plan.arguments(), "random_state": 0}
        required = [name for name, value in usual.items() if value is inspect.Parameter.empty]
        made = {name: _make_part(kind, name) for name in (*required, *also) if name not in given}
        return {name: value for name, value in {**made, **given}.items() if name in usual}

    yield arguments
    # While an argument is being renamed it has a default, and is required all the same.
    if usual.get("estimator", inspect.Parameter.empty) is None:
        yield lambda: arguments("estimator")


def _make_part(kind: Any, name: str) -> Any:
    """Make a required argument, by its name."""
    regresses = issubclass(kind, RegressorMixin)
    inner = Ridge() if regresses else LogisticRegression()
    if kind.__name__ == "FrozenEstimator":
        return inner.fit(*data.training("numbers", "classes"))
    return {
        "estimator": inner,
        "base_estimator": inner,
        "estimators": [("a", inner), ("b", KNeighborsRegressor() if regresses else GaussianNB())],
        "param_grid": {"C": [0.1, 1.0]},
        "param_distributions": {"C": [0.1, 1.0]},
        "steps": [("scale", StandardScaler()), ("model", inner)],
        "transformer_list": [("scale", StandardScaler()), ("reduce", PCA(2))],
        "transformers": [("scale", StandardScaler(), [0, 1]), ("squash", MinMaxScaler(), [2])],
        "dictionary": np.linalg.qr(data.ROWS["numbers"]()[: data.FEATURES])[0],
    }[name]
