"""Estimators as they are put together in practice, and settings that no release declares."""

from functools import partial
from typing import Any, Dict

from sklearn.compose import ColumnTransformer
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.gaussian_process import kernels
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC

from crossload_plugins.sklearn.worker.suite.plans import Plan


def _steps(*steps: Any) -> Dict[str, Any]:
    return {"steps": make_pipeline(*steps).steps}


def _columns() -> Dict[str, Any]:
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    categories = OneHotEncoder(handle_unknown="ignore")
    return {"transformers": [("numbers", numbers, [0, 1, 2]), ("categories", categories, [3, 4])]}


def _masks() -> Dict[str, Any]:
    """The remainder is recorded in another way when columns are not picked by number."""
    return {"transformers": [("scale", StandardScaler(), [True, False, True, False, False])]}


def _table(model: Any) -> Dict[str, Any]:
    return _steps(ColumnTransformer(**_columns()), model)


def _search() -> Dict[str, Any]:
    pipeline = make_pipeline(StandardScaler(), SVC())
    return {"estimator": pipeline, "param_grid": {"svc__C": [0.5, 2]}, "cv": 2}


def _sum_of_kernels() -> Dict[str, Any]:
    kernel = 2 * kernels.Matern() + kernels.RationalQuadratic() + kernels.WhiteKernel()
    return {"kernel": kernel, "optimizer": None, "normalize_y": True}


def _plan(estimator: str, rows: str, **arguments: Any) -> Plan:
    return Plan(estimator, partial(dict, arguments), rows)


_BOOSTED = {"categorical_features": [3, 4], "max_iter": 10, "min_samples_leaf": 5}

# By the suffix of the member's name.
_PLANS = [
    ("columns-linear", Plan("Pipeline", lambda: _table(LogisticRegression()), "mixed")),
    ("columns-forest", Plan("Pipeline", lambda: _table(RandomForestClassifier(5)), "mixed")),
    (
        "polynomial",
        Plan("Pipeline", lambda: _steps(PolynomialFeatures(), Ridge()), target="amounts"),
    ),
    (
        "text-linear",
        Plan("Pipeline", lambda: _steps(TfidfVectorizer(), LogisticRegression()), "texts"),
    ),
    (
        "text-bayes",
        Plan(
            "Pipeline",
            lambda: _steps(CountVectorizer(), SelectKBest(chi2), MultinomialNB()),
            "texts",
        ),
    ),
    (
        "text-topics",
        Plan(
            "Pipeline",
            lambda: _steps(CountVectorizer(), TfidfTransformer(), TruncatedSVD()),
            "texts",
        ),
    ),
    ("mixed", Plan("ColumnTransformer", _columns, "mixed")),
    ("masks", Plan("ColumnTransformer", _masks)),
    ("pipeline", Plan("GridSearchCV", _search)),
    ("kernel-sum", Plan("GaussianProcessRegressor", _sum_of_kernels)),
    ("categories", _plan("HistGradientBoostingClassifier", "mixed", **_BOOSTED)),
    ("categories", _plan("HistGradientBoostingRegressor", "mixed", **_BOOSTED)),
    ("metric-cosine", _plan("KNeighborsClassifier", "numbers", metric="cosine")),
    ("metric-manhattan", _plan("KNeighborsClassifier", "numbers", metric="manhattan")),
    ("drop-first", _plan("OneHotEncoder", "names", drop="first")),
    ("max_categories-2", _plan("OneHotEncoder", "names", max_categories=2)),
    ("names", _plan("OrdinalEncoder", "names")),
    ("analyzer-char_wb", _plan("TfidfVectorizer", "texts", analyzer="char_wb", ngram_range=(2, 3))),
]


def of(estimator: str) -> Dict[str, Plan]:
    return {suffix: plan for suffix, plan in _PLANS if plan.estimator == estimator}
